import { expect, test } from "vitest";
import { Placement } from "../src/pool/placement.ts";

function pool(size: number, usages: number[]) {
  const placement = new Placement(size);
  const workers = usages.map((currentUsage, id) => ({ id, currentUsage }));
  const place = (seat) => {
    const worker = placement.choose(seat, workers);
    if (worker) worker.currentUsage++;
    return worker?.id;
  };
  return { placement, workers, place };
}

test("short tasks are spread evenly, however the long ones lie, and do not sway those", () => {
  const { placement, workers, place } = pool(2, [5, 3]);
  const seats = Array.from({ length: 5 }, () => ({ isShort: true }));
  expect(seats.map(place)).toEqual([0, 1, 0, 1, 0]);
  for (const seat of [seats[0], seats[2]]) placement.leave(seat);
  workers[0].currentUsage -= 2;
  expect([false, false, true].map((isShort) => place({ isShort }))).toEqual([1, 1, 0]);
});

test("a short task takes an idle worker, or else the first", () => {
  expect([pool(2, [4, 0]), pool(2, [4, 1])].map(({ place }) => place({ isShort: true }))).toEqual([1, 0]);
});

test("another worker is asked for only when none is idle", () => {
  expect([[], [0], [1], [1, 1]].map((usages) => pool(2, usages).place({ isShort: true }))).toEqual([
    undefined,
    0,
    undefined,
    0,
  ]);
});

test("a task that has left the pool weighs on its worker until it ends", () => {
  const { placement, workers, place } = pool(2, [0, 0]);
  const seat = { isShort: false };
  workers[place(seat)].currentUsage--;
  placement.detach(seat);
  expect(placement.choose({ isShort: false }, workers).id).toBe(1);
  placement.leave(seat);
  expect(placement.choose({ isShort: false }, workers).id).toBe(0);
});
