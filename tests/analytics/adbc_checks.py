"""Uses the coordinators named on the command line through the ADBC driver, as an analyst would.

The lake holds two jobs each for the printers `ours` and `theirs`, and one for no printer.
"""

import datetime
import os
import sys
from collections.abc import Callable
from typing import Any

import pyarrow as pa
from adbc_driver_flightsql import DatabaseOptions, dbapi


def connect(address: str, token: str) -> Any:
    header = {DatabaseOptions.AUTHORIZATION_HEADER.value: f"Bearer {token}"}
    return dbapi.connect(f"grpc://{address}", db_kwargs=header, autocommit=True)


def rows(lake: Any, query: str, *parameters: object) -> Any:
    with lake.cursor() as cursor:
        cursor.execute(query, parameters or None)
        return cursor.fetchall()


def assert_refused(cause: str, call: Callable[[], object]) -> None:
    try:
        call()
    except dbapi.Error as error:
        assert cause in str(error), error
    else:
        raise AssertionError(f"not refused with {cause}")


def check_queries(lake: Any) -> None:
    assert rows(lake, "SELECT verdict, count(*) FROM jobs GROUP BY 1 ORDER BY 1") == [
        ("block", 3),
        ("pass", 2),
    ]
    assert rows(lake, "SELECT 1 UNION ALL SELECT 2.5 ORDER BY 1") == [(1.0,), (2.5,)]
    assert rows(lake, "SELECT substr(path, 1, 4), labels FROM jobs WHERE path = 'ours.gcode'") == [
        ("ours", [("line", "ours")])
    ]
    assert rows(lake, "SELECT path FROM jobs WHERE false") == []
    with lake.cursor() as cursor:
        cursor.execute("SELECT * FROM layers")
        assert [column[0] for column in cursor.description][:2] == ["job_id", "day"]
        assert [(len(cursor.fetch_arrow_table()),)] == rows(lake, "SELECT sum(layer_count) FROM jobs")
    assert_refused("read-only", lambda: rows(lake, "DROP TABLE jobs"))
    assert_refused("verdikt", lambda: rows(lake, "SELECT verdikt FROM jobs"))


def check_parameters(lake: Any) -> None:
    with lake.cursor() as cursor:
        for printer, paths in [
            ("ours", [("ours.gcode",)]),
            ("theirs", [("theirs.gcode",)]),
            ("' OR ''='", []),
        ]:
            cursor.execute("SELECT path FROM jobs WHERE printer = ? AND finding_count < ?", (printer, 1))
            assert cursor.fetchall() == paths
    since = datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC)
    query = "SELECT count(*) FROM jobs WHERE day > $2 AND finished_at > $1"
    assert rows(lake, query, since, since.date()) == [(5,)]
    assert rows(lake, "SELECT ? AS text, ? + 1 AS number", "a", 1.5) == [("a", 2.5)]
    assert rows(lake, "SELECT job_id FROM jobs WHERE printer = ?", None) == []
    assert_refused("$1", lambda: rows(lake, "SELECT path FROM jobs WHERE printer = ?"))


def check_metadata(lake: Any) -> None:
    assert lake.adbc_get_info()["vendor_name"] == "Layerguard"
    assert lake.adbc_get_table_types() == ["TABLE"]
    assert lake.adbc_get_table_schema("layers").field("z_mm").type == pa.float64()
    (catalog,) = lake.adbc_get_objects().read_all().to_pylist()
    (schema,) = catalog["catalog_db_schemas"]
    tables = {
        table["table_name"]: table["table_columns"][0]["column_name"] for table in schema["db_schema_tables"]
    }
    assert tables == dict.fromkeys(["decisions", "deliveries", "findings", "jobs", "layers"], "job_id")


def count_with_ticket_of(issuer: Any, redeemer: Any) -> Any:
    with issuer.cursor() as asking, redeemer.cursor() as reading:
        (ticket,), _ = asking.adbc_execute_partitions(
            "SELECT count(*) FROM jobs WHERE verdict = ?", ("block",)
        )
        reading.adbc_read_partition(ticket)
        return reading.fetchone()[0]


def main() -> None:
    first, second = sys.argv[1:]
    with (
        connect(first, os.environ["ADMIN_TOKEN"]) as lake,
        connect(second, os.environ["ADMIN_TOKEN"]) as other_coordinator,
        connect(second, os.environ["CONFINED_TOKEN"]) as confined,
        connect(second, "not-a-token") as stranger,
    ):
        check_queries(lake)
        check_parameters(lake)
        check_metadata(lake)
        # A ticket works anywhere, and gives only what the token of whoever presents it allows.
        assert count_with_ticket_of(lake, other_coordinator) == 3
        assert count_with_ticket_of(lake, confined) == 1
        assert_refused("invalid_token", lambda: count_with_ticket_of(lake, stranger))
        assert_refused("invalid_token", lambda: rows(stranger, "SELECT 1"))
        assert_refused("invalid_token", stranger.adbc_get_table_types)


if __name__ == "__main__":
    main()
