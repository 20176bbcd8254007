"""The keys that the TPC specifications give, and the indexes that are commonly added."""

from collections.abc import Iterator

_TPCH_PRIMARY = {
    "partsupp": "ps_partkey, ps_suppkey",
    "lineitem": "l_orderkey, l_linenumber",
}
_TPCH_FOREIGN = {
    "nation": {"n_regionkey": "region"},
    "supplier": {"s_nationkey": "nation"},
    "customer": {"c_nationkey": "nation"},
    "partsupp": {"ps_partkey": "part", "ps_suppkey": "supplier"},
    "orders": {"o_custkey": "customer"},
    "lineitem": {"l_orderkey": "orders", "l_partkey, l_suppkey": "partsupp"},
}
_TPCH_INDEXES = {
    "nation": ["n_regionkey"],
    "supplier": ["s_nationkey"],
    "customer": ["c_nationkey"],
    "partsupp": ["ps_suppkey"],
    "orders": ["o_custkey", "o_orderdate"],
    "lineitem": ["l_partkey, l_suppkey", "l_suppkey", "l_shipdate"],
}

_TPCDS_PRIMARY = {
    "store_sales": "ss_item_sk, ss_ticket_number",
    "store_returns": "sr_item_sk, sr_ticket_number",
    "catalog_sales": "cs_item_sk, cs_order_number",
    "catalog_returns": "cr_item_sk, cr_order_number",
    "web_sales": "ws_item_sk, ws_order_number",
    "web_returns": "wr_item_sk, wr_order_number",
    "inventory": "inv_date_sk, inv_item_sk, inv_warehouse_sk",
}
# A column of TPC-DS ends in the name of the table that it refers to, or in one of these.
_TPCDS_SHORT_NAMES = {
    "date": "date_dim",
    "time": "time_dim",
    "cdemo": "customer_demographics",
    "hdemo": "household_demographics",
    "addr": "customer_address",
    "promo": "promotion",
}
_TPCDS_INDEXES = {
    "store_sales": ["ss_sold_date_sk", "ss_customer_sk"],
    "store_returns": ["sr_returned_date_sk", "sr_customer_sk"],
    "catalog_sales": ["cs_sold_date_sk", "cs_bill_customer_sk", "cs_order_number"],
    "catalog_returns": ["cr_returned_date_sk", "cr_returning_customer_sk", "cr_order_number"],
    "web_sales": ["ws_sold_date_sk", "ws_bill_customer_sk", "ws_order_number"],
    "web_returns": ["wr_returned_date_sk", "wr_returning_customer_sk", "wr_order_number"],
    "inventory": ["inv_item_sk"],
    "customer": ["c_current_addr_sk", "c_current_cdemo_sk", "c_current_hdemo_sk"],
}


def key_statements(benchmark: str, tables: dict[str, list[str]]) -> Iterator[str]:
    """The SQL that gives `tables`, each with the names of its columns, their keys and indexes."""
    if benchmark == "tpch":
        primary, foreign, indexes = _TPCH_PRIMARY, _TPCH_FOREIGN, _TPCH_INDEXES
    else:
        primary, foreign, indexes = _TPCDS_PRIMARY, _tpcds_foreign(tables), _TPCDS_INDEXES
    for table, columns in tables.items():
        yield f"ALTER TABLE {table} ADD PRIMARY KEY ({primary.get(table, columns[0])})"
        for key in indexes.get(table, []):
            yield f"CREATE INDEX ON {table} ({key})"
    for table, references in foreign.items():
        for key, parent in references.items():
            # The planner trusts a key that was never validated, and the load is spared a join.
            yield f"ALTER TABLE {table} ADD FOREIGN KEY ({key}) REFERENCES {parent} NOT VALID"


def _tpcds_foreign(tables: dict[str, list[str]]) -> dict[str, dict[str, str]]:
    parents = {table: table for table in tables} | _TPCDS_SHORT_NAMES
    foreign = {
        table: {
            column: parent
            for column in columns
            for ending, parent in parents.items()
            if column.endswith(f"_{ending}_sk") and parent != table
        }
        for table, columns in tables.items()
    }
    for channel in ("store", "catalog", "web"):
        returns = f"{channel}_returns"
        foreign[returns][_TPCDS_PRIMARY[returns]] = f"{channel}_sales"
    return foreign
