"""MERGE on a hot key beside Iceberg and Delta, with Unskew's extension first and last."""

import tempfile
from collections import Counter

from checks import FORCED, assert_reported, events, last_query, report
from pyspark.sql import Row, SparkSession

UNSKEW = "io.unskew.UnskewExtensions"
FORMATS = (
    "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions,"
    "io.delta.sql.DeltaSparkSessionExtension"
)
MERGE_ON_READ = "TBLPROPERTIES ('format-version' = 2, 'write.merge.mode' = 'merge-on-read')"
TABLES = {"ice.db.copied": "iceberg", "ice.db.marked": f"iceberg {MERGE_ON_READ}", "logged": "delta"}


def row_counts(spark: SparkSession, table: str) -> dict[str, str]:
    """The operation's metrics of rows. Times and files follow the number of tasks."""
    if table.startswith("ice."):
        metrics = spark.sql(f"SELECT summary FROM {table}.snapshots ORDER BY committed_at DESC")
        words = ("records", "position-deletes", "rows")
    else:
        metrics = spark.sql(f"DESCRIBE HISTORY {table} LIMIT 1").select("operationMetrics")
        words = ("Rows",)
    latest = metrics.first()[0]
    return {name: value for name, value in latest.items() if any(w in name for w in words)}


def merge(spark: SparkSession, table: str, using: str) -> tuple[Counter[Row], dict[str, str]]:
    spark.sql(f"CREATE TABLE {table} USING {using} AS SELECT * FROM events")
    spark.sql(
        f"""MERGE INTO {table} t
        USING (SELECT id AS user_id, id % 7 AS bonus FROM range(0, 1100, 2, 2)) s
        ON t.user_id = s.user_id
        WHEN MATCHED AND t.amount < 100 THEN DELETE
        WHEN MATCHED THEN UPDATE SET amount = t.amount + s.bonus + 1
        WHEN NOT MATCHED THEN INSERT (id, user_id, amount) VALUES (-1, s.user_id, s.bonus)"""
    )
    return Counter(spark.table(table).collect()), row_counts(spark, table)


def assert_two_matches_fail(spark: SparkSession) -> None:
    """The one target row matches the first and the last row of a hot source key."""
    spark.sql("CREATE TABLE ice.db.one USING iceberg AS SELECT * FROM events WHERE id = 0")
    try:
        spark.sql(
            """MERGE INTO ice.db.one t USING events s
            ON t.user_id = s.user_id AND (s.id - t.id) % 1995 = 0
            WHEN MATCHED THEN UPDATE SET amount = s.amount WHEN NOT MATCHED THEN INSERT *"""
        )
    except Exception as error:
        assert "MERGE_CARDINALITY_VIOLATION" in str(error), error
    else:
        raise AssertionError("MERGE updated a row twice")
    assert_reported(report(spark), "declined", "MERGE")


def check(spark: SparkSession) -> None:
    events(spark, 2000).createOrReplaceTempView("events")
    for table, using in TABLES.items():
        spark.conf.set("spark.unskew.enabled", "false")
        expected = merge(spark, f"{table}_plain", using)
        before = last_query(spark)
        spark.conf.set("spark.unskew.enabled", "true")
        actual = merge(spark, table, using)
        assert expected[1] and actual == expected, (table, actual[1], expected[1])
        rows = [row for row in report(spark) if row.query_id > before]
        assert_reported([row for row in rows if row.operator == "Join"], "split")
        print("Merged", table, actual[1], [(row.operator, row.action, row.detail) for row in rows])
    assert_two_matches_fail(spark)


for extensions in (f"{UNSKEW},{FORMATS}", f"{FORMATS},{UNSKEW}"):
    with tempfile.TemporaryDirectory() as folder:
        settings = {
            **FORCED,
            "spark.unskew.strict": "true",
            "spark.sql.extensions": extensions,
            "spark.sql.warehouse.dir": f"{folder}/delta",
            "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
            "spark.sql.catalog.ice": "org.apache.iceberg.spark.SparkCatalog",
            "spark.sql.catalog.ice.type": "hadoop",
            "spark.sql.catalog.ice.warehouse": f"{folder}/iceberg",
            "spark.databricks.delta.snapshotPartitions": "2",
        }
        with SparkSession.builder.config(map=settings).getOrCreate() as session:
            check(session)
