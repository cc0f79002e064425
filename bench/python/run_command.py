"""Usage: run_command.py NODE [FLAG]... CLI. Runs paimon-scan's command, in a new process for each job.

It is in Python for wait4, which gives the process's CPU time and peak RSS, and to share the peers' checks.
"""

import json
import os
import subprocess
import sys

from answers import Export, Job, Rows
from serve import select_list, serve

usage: dict[str, float] = {}


def flags(job: Job) -> list[str]:
    values = {
        "--columns": ",".join(job.get("columns", [])),
        "--select": "groups" in job and select_list(job),
        "--group-by": "groups" in job and ", ".join(job["groups"]["by"]),
        "--order-by": "highest" in job and f"{job['highest']} DESC",
        "--limit": job.get("limit"),
        "--output": "format" in job and Export(job).path,
    }
    return [word for flag, value in values.items() if value for word in (flag, str(value))]


def search_flags(job: Job) -> list[str]:
    nearest = job["nearest"]
    words = ["--column", nearest["column"], "--vector", json.dumps(nearest["vector"]), "--k", str(job["limit"])]
    words += ["--metric", "cosine", "--columns", ",".join(job["columns"])]
    return words + (["--approximate"] if nearest["approximate"] else [])


def run(job: Job) -> Export | Rows:
    name, words = ("search", search_flags(job)) if "nearest" in job else ("scan", flags(job))
    command = [*sys.argv[1:], name, f"{job['warehouse']}/bench.db/{job['table']}", *words]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as process:
        printed = process.stdout.read()
        _, status, used = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"The command exited with {os.waitstatus_to_exitcode(status)}")
    usage.update(cpuMs=(used.ru_utime + used.ru_stime) * 1000, peakRssMb=used.ru_maxrss * 1024 / 1e6)
    return Export(job) if "format" in job else Rows(job, lambda: [json.loads(line) for line in printed.splitlines()])


serve(None, run, usage)
