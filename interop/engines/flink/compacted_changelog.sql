-- changelogs that precommit-compact joined across 3 buckets of each of 2 partitions: in Parquet, in ORC, then in Avro
CREATE TABLE t (part STRING, id INT, score DOUBLE, seen TIMESTAMP(3), PRIMARY KEY (part, id) NOT ENFORCED) PARTITIONED BY (part)
WITH ('bucket' = '3', 'changelog-producer' = 'input', 'precommit-compact' = 'true', 'write-only' = 'true');
CREATE TEMPORARY VIEW ids AS SELECT id, IF(id > 6, 'b$1-2.c', 'a') AS part
FROM (VALUES (1), (2), (3), (4), (5), (6), (7), (8), (9), (10), (11), (12)) AS v(id);
INSERT INTO t SELECT part, id, id * 1.5e0, TIMESTAMP '2024-01-02 03:04:05.678' FROM ids;
ALTER TABLE t SET ('changelog-file.format' = 'orc');
-- Values that ORC alters, or keeps poor bounds for.
INSERT INTO t SELECT part, id, IF(MOD(id, 6) = 1, CAST('NaN' AS DOUBLE), id * 2e0), TIMESTAMP '1969-12-31 23:59:59.500' FROM ids;
ALTER TABLE t SET ('changelog-file.format' = 'avro');
DELETE FROM t WHERE MOD(id, 4) <> 0;

SELECT * FROM t WHERE score > 10;
SELECT * FROM t WHERE part = 'a' AND id = 4;
