"""A SQLAlchemy object leads to the table that it means, or to a refusal; others stay untouched."""

import asyncio
from contextlib import ExitStack, closing

import pg8000
import psycopg
import pytest
import sqlalchemy
from sqlalchemy import event, orm
from sqlalchemy.ext import asyncio as sqlalchemy_async

import pgsample

TO_TENANT = {"schema_translate_map": {None: "tenant"}}
KINDS = {"public": 7, "tenant": 11, "elsewhere": 13}
# Never analyzed, so a fix always has work to do, and leaves statistics where it went.
TABLE = """
CREATE TABLE {0}.orders WITH (autovacuum_enabled = off) AS
SELECT n AS id, n % {1} AS kind FROM generate_series(1, 300) n;
CREATE TABLE {0}.refunds WITH (autovacuum_enabled = off) AS
SELECT n AS id, n % 3 AS reason FROM generate_series(1, 30) n
"""


class Base(orm.DeclarativeBase):
    pass


class Order(Base):
    __tablename__ = "orders"
    id = orm.mapped_column(sqlalchemy.Integer, primary_key=True)
    category = orm.mapped_column("kind", sqlalchemy.Integer)
    doubled = orm.column_property((category * 2).label("id"))
    __mapper_args__ = {"polymorphic_on": category, "polymorphic_identity": 0}  # noqa: RUF012


class Gift(Order):
    __mapper_args__ = {"polymorphic_identity": 1}  # noqa: RUF012


class Refund(Order):
    __tablename__ = "refunds"
    id = orm.mapped_column(sqlalchemy.ForeignKey("orders.id"), primary_key=True)
    reason = orm.mapped_column(sqlalchemy.Integer)
    __mapper_args__ = {"polymorphic_identity": 2}  # noqa: RUF012


def orders_in(schema):
    columns = sqlalchemy.Column("id"), sqlalchemy.Column("kind")
    return sqlalchemy.Table("orders", sqlalchemy.MetaData(), *columns, schema=schema)


class Shops:
    """The same tables in two schemas of one database, and in another database."""

    def __init__(self, home, elsewhere, stack):
        self.home, self.elsewhere, self._stack = home, elsewhere, stack
        home.execute("DROP SCHEMA IF EXISTS tenant CASCADE; CREATE SCHEMA tenant")
        for db in (home, elsewhere):
            db.execute("DROP TABLE IF EXISTS orders, refunds")
        home.execute(";".join(TABLE.format(name, KINDS[name]) for name in ("public", "tenant")))
        elsewhere.execute(TABLE.format("public", KINDS["elsewhere"]))

    def url(self, driver="psycopg", db=None):
        db = db or self.home
        folder, port = str(db.cluster.folder), str(db.cluster.port)
        socket = {"host": folder, "port": port}
        if driver == "pg8000":
            socket = {"unix_sock": f"{folder}/.s.PGSQL.{port}"}
        user = db.conn.info.user
        return sqlalchemy.URL.create(f"postgresql+{driver}", user, database=db.name, query=socket)

    def engine(self, driver="psycopg", db=None, **options):
        engine = sqlalchemy.create_engine(self.url(driver, db), **options)
        self._stack.callback(engine.dispose)
        return engine

    def analyzed(self):
        query = "SELECT schemaname, tablename FROM pg_stats WHERE tablename ~ '^(orders|refunds)$'"
        return {f"{schema}.{table}" for schema, table in self.home.rows(query)} | {
            f"elsewhere.{table}" for _, table in self.elsewhere.rows(query)
        }

    def check_leads_to(self, place, source, table=Order):
        [column] = pgsample.distinct(source, table, columns="kind").columns
        assert column.distinct.estimate == KINDS[place]
        assert pgsample.fix(source, table, apply=True).complete
        assert self.analyzed() == {f"{place}.orders"}

    def check_refused(self, cause, source, table=Order, **options):
        with pytest.raises(pgsample.UsageError, match=cause):
            pgsample.fix(source, table, apply=True, **options)
        assert self.analyzed() == set()


@pytest.fixture(scope="module")
def other_db(cluster):
    with cluster.database() as database:
        yield database


@pytest.fixture
def shops(module_db, other_db, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # for the undo files
    with ExitStack() as stack:
        yield Shops(module_db, other_db, stack)


def run_and_commit(statement):
    def listener(connection, *_):
        connection.cursor().execute(statement)
        connection.commit()

    return listener


@pytest.mark.parametrize("way", ["engine", "copy", "connection", "bind", "scoped"])
def test_a_schema_map_is_followed(shops, way):
    engine = shops.engine()
    with engine.connect() as connection:
        source = {
            "engine": shops.engine(execution_options=TO_TENANT),
            "copy": engine.execution_options(**TO_TENANT),
            "connection": connection.execution_options(**TO_TENANT),
            "bind": orm.Session(connection),
            "scoped": orm.scoped_session(orm.sessionmaker(engine.execution_options(**TO_TENANT))),
        }[way]
        shops.check_leads_to("tenant", source)
        assert not connection.in_transaction()


def test_a_sessions_own_map_overrides_its_engines(shops):
    engine = shops.engine(execution_options={"schema_translate_map": {None: "public"}})
    with orm.Session(engine, execution_options=TO_TENANT) as session:
        assert session.scalar(sqlalchemy.func.max(Order.category)) + 1 == KINDS["tenant"]
        session.rollback()
        shops.check_leads_to("tenant", session)


@pytest.mark.parametrize(
    ("schema", "translations", "place"),
    [
        ("placeholder", {"placeholder": "tenant"}, "tenant"),
        ("tenant", {"tenant": None}, "public"),
        ("public", {None: "tenant"}, "public"),
        (None, {"public": "tenant"}, "public"),
    ],
)
def test_schemas_are_translated_as_sqlalchemy_does(shops, schema, translations, place):
    engine = shops.engine(execution_options={"schema_translate_map": translations})
    table = orders_in(schema)
    with engine.connect() as connection:
        assert (
            len(connection.scalars(sqlalchemy.select(table.c.kind).distinct()).all())
            == KINDS[place]
        )
    shops.check_leads_to(place, engine, table)


def test_every_command_follows_the_map(shops):
    engine = shops.engine(execution_options=TO_TENANT)
    results = [
        pgsample.report(engine, Order, columns=Order.category, runs=1),
        pgsample.forecast(engine, Order, columns=Order.category),
        pgsample.analyze(engine, Order, columns=Order.category),
        pgsample.compare(engine, Order, columns=Order.category, runs=1, run_analyze=1),
        pgsample.sample_table(engine, Order, 1, columns=Order.category),
        pgsample.bounds(engine, Order, Order.category, 2),
        *pgsample.scan(engine, Order, dry_run=True).tables,
    ]
    assert [result.table for result in results] == ["tenant.orders"] * 7


def test_each_shard_has_its_own_map(shops):
    shops.home.execute("UPDATE tenant.orders SET kind = kind + 100")
    shards = [shops.engine(execution_options=TO_TENANT), shops.engine(db=shops.elsewhere)]
    [column] = pgsample.distinct(shards, Order, columns=Order.category).columns
    assert column.distinct.estimate == KINDS["tenant"] + KINDS["elsewhere"]


def test_what_a_map_leaves_open_is_refused(shops):
    engine = shops.engine(execution_options=TO_TENANT)
    for name in ("orders", 'ONLY "orders"', sqlalchemy.table("orders")):
        shops.check_refused("either of two tables", engine, name)
    shops.check_refused("every schema", engine, None)
    with pytest.raises(pgsample.UsageError, match="every schema"):
        pgsample.fix(engine, "*.orders")
    shops.check_leads_to("tenant", engine, "tenant.orders")


def test_in_a_scan_an_object_is_one_table(shops):
    def scanned(source, *tables, **options):
        return {t.table for t in pgsample.scan(source, *tables, dry_run=True, **options).tables}

    on_tenant = shops.engine(connect_args={"options": "-c search_path=tenant"})
    assert scanned(shops.engine(), "orders") == {"public.orders", "tenant.orders"}
    assert scanned(shops.engine(), Order) == {"public.orders"}
    assert scanned(on_tenant, Order) == {"tenant.orders"}
    assert scanned(shops.engine(), "orders", exclude=Order) == {"tenant.orders"}
    shops.home.execute("DROP TABLE public.orders")
    with pytest.raises(pgsample.NotFoundError):
        scanned(shops.engine(), Order)


def test_a_table_in_a_forbidden_schema_can_be_excluded(shops):
    engine = shops.engine(connect_args={"options": "-c role=pg_monitor"})
    planned = pgsample.scan(engine, "orders", exclude=orders_in("tenant"), dry_run=True)
    assert {each.table for each in planned.tables if "orders" in each.table} == {"public.orders"}


def customized_engine(shops, driver, way):
    """An Engine that leads to another table than its URL does, and that table's place."""
    if way == "creator":
        elsewhere = shops.engine(driver, shops.elsewhere)
        arguments, keywords = elsewhere.dialect.create_connect_args(elsewhere.url)
        connect = elsewhere.dialect.loaded_dbapi.connect
        return shops.engine(driver, creator=lambda: connect(*arguments, **keywords)), "elsewhere"
    if way == "connect_args":
        key = "dbname" if driver == "psycopg" else "database"
        return shops.engine(driver, connect_args={key: shops.elsewhere.name}), "elsewhere"
    engine, statement = shops.engine(driver), "SET search_path = tenant"
    if way == "role":
        # The default search path starts with the schema of the role's name.
        if not shops.home.value("SELECT to_regrole('tenant')"):
            shops.home.execute("CREATE ROLE tenant")
        shops.home.execute("ALTER SCHEMA tenant OWNER TO tenant")
        shops.home.execute("ALTER TABLE tenant.orders OWNER TO tenant")
        statement = "SET ROLE tenant"
    event.listen(engine, "checkout" if way == "checkout" else "connect", run_and_commit(statement))
    return engine, "tenant"


WAYS = ["creator", "connect_args", "search_path", "checkout", "role"]


@pytest.mark.parametrize("way", WAYS)
def test_an_engine_on_psycopg_connects_in_its_own_way(shops, way):
    engine, place = customized_engine(shops, "psycopg", way)
    shops.check_leads_to(place, engine)


@pytest.mark.parametrize("way", WAYS)
def test_an_engine_on_another_driver_is_refused(shops, way):
    engine, place = customized_engine(shops, "pg8000", way)
    with engine.connect() as connection:
        assert (
            connection.scalar(sqlalchemy.text("SELECT max(kind) + 1 FROM orders")) == KINDS[place]
        )
        connection.rollback()
        for source in (engine, connection, orm.Session(engine)):
            shops.check_refused("connections of pg8000.*engine.url", source)


def test_a_table_off_the_search_path_is_not_taken_for_the_one_on_it(shops):
    engine = shops.engine(connect_args={"options": "-c search_path=tenant"})
    shops.check_leads_to("public", engine, orders_in("public"))


def test_listeners_that_choose_the_schema_for_a_transaction_are_refused(shops):
    statement = "SET LOCAL search_path = tenant"
    on_begin, on_execute, on_checkout = (shops.engine() for _ in range(3))
    event.listen(on_begin, "begin", lambda c: c.connection.cursor().execute(statement))
    event.listen(on_execute, "before_cursor_execute", lambda _, c, *rest: c.execute(statement))
    event.listen(on_checkout, "checkout", lambda c, *_: c.execute(statement))
    in_dialect = shops.engine()
    event.listen(in_dialect, "do_execute", lambda cursor, *_: not cursor.execute(statement))
    shops.check_refused("in each transaction", in_dialect)
    shops.check_refused("in each transaction", on_begin)
    shops.check_refused("in each transaction", on_execute.execution_options(logging_token="a"))
    shops.check_refused("let the listener commit", on_checkout)
    for name in ("after_begin", "do_orm_execute"):
        sessions = orm.sessionmaker(shops.engine())
        event.listen(sessions, name, lambda *_: None)
        shops.check_refused("would not run", sessions())


def test_a_listener_that_only_watches_is_no_obstacle(shops):
    engine = shops.engine(execution_options=TO_TENANT)
    event.listen(engine, "before_cursor_execute", lambda *_: None)
    shops.check_leads_to("tenant", engine)


@pytest.mark.parametrize("key", [Base, Order, Order.__table__, "get_bind"])
def test_a_session_leads_to_the_tables_bind(shops, key):
    home, elsewhere = shops.engine(), shops.engine(db=shops.elsewhere)

    class Routing(orm.Session):
        def get_bind(self, mapper=None, **_):
            return elsewhere if mapper else home

    session = Routing() if key == "get_bind" else orm.Session(home, binds={key: elsewhere})
    for table in ("orders", None):
        shops.check_refused("one database", session, table)
    shops.check_leads_to("elsewhere", session)
    assert not session.in_transaction()


def test_an_excluded_table_does_not_choose_the_database(shops):
    session = orm.Session(shops.engine(), binds={Order: shops.engine(db=shops.elsewhere)})
    with pytest.raises(pgsample.UsageError, match="one database"):
        pgsample.scan(session, exclude=Order, dry_run=True)
    planned = pgsample.scan(session, Order, exclude="old_*", dry_run=True)
    assert planned.database == shops.elsewhere.name
    translated = shops.engine(execution_options={"schema_translate_map": {"any": "tenant"}})
    with pytest.raises(pgsample.UsageError, match="either of two tables"):
        pgsample.scan(translated, exclude="any.orders", dry_run=True)


def test_a_session_that_is_busy_or_unbound_is_refused(shops):
    shops.check_refused("one database", orm.Session())
    with orm.Session(shops.engine()) as session:
        session.connection(execution_options=TO_TENANT)
        shops.check_refused("inside a transaction", session)
        assert session.in_transaction()


def test_work_on_a_static_pool_is_not_rolled_back(shops):
    engine = shops.engine(poolclass=sqlalchemy.StaticPool)
    with engine.begin() as connection:
        connection.execute(sqlalchemy.text("INSERT INTO refunds VALUES (0, 0)"))
        shops.check_refused("inside a transaction", engine)
    assert shops.home.value("SELECT count(*) FROM refunds") == 31
    shops.check_leads_to("public", engine)


def test_a_read_only_source_is_not_written_through(shops):
    engine = shops.engine(execution_options={"postgresql_readonly": True})
    session = orm.Session(shops.engine(), execution_options={"postgresql_readonly": True})
    for source in (engine, session):
        shops.check_refused("read-only", source)
        shops.check_refused("read-only", source, None)
        with pytest.raises(pgsample.UsageError, match="read-only"):
            pgsample.compare(source, Order, run_analyze=1)
        assert pgsample.fix(source, Order).statements


def test_a_read_only_session_on_a_connection_is_not_written_through(shops):
    with shops.engine().connect() as connection:
        session = orm.Session(connection, execution_options={"postgresql_readonly": True})
        shops.check_refused("read-only", session)
        shops.check_leads_to("public", connection)


def test_what_is_not_a_whole_table_is_refused(shops):
    engine = shops.engine()
    shops.check_refused("single-table inheritance", engine, Gift)
    for table in (
        orm.aliased(Order, orders_in("tenant").alias(), adapt_on_names=True),
        orm.aliased(Order, sqlalchemy.select(Order).where(Order.id < 5).subquery()),
        orm.with_polymorphic(Order, [Refund]),
        Order.__table__.alias("refunds"),
        sqlalchemy.select(Order),
        Order.id,
        Order(id=1),
    ):
        shops.check_refused("must be a name", engine, table)
    shops.check_leads_to("public", engine, Gift.__table__)


def test_joined_inheritance_means_the_subclasss_own_table(shops):
    engine = shops.engine()
    shops.check_refused('column of "orders"', engine, Refund, columns=[Refund.category])
    fixed = pgsample.fix(engine, Refund, columns=[Refund.id, Refund.reason], apply=True)
    assert fixed.columns == ("id", "reason")
    assert shops.analyzed() == {"public.refunds"}


@pytest.mark.parametrize(
    ("column", "cause"),
    [
        (Refund.id, 'column of "refunds"'),
        (orders_in("tenant").c.kind, 'column of "tenant"'),
        (Refund.reason.label("kind"), 'column of "refunds"'),
        (orm.aliased(Order).id, "alias"),
        (sqlalchemy.select(Order.category.label("id")).subquery().c.id, "alias"),
        (Order.doubled, "must be a name"),
        (sqlalchemy.func.kind(Order.id), "must be a name"),
        (sqlalchemy.cast(Order.id, sqlalchemy.Boolean), "must be a name"),
        (sqlalchemy.literal_column("1").label("kind"), "must be a name"),
    ],
)
def test_a_column_is_not_taken_for_its_name(shops, column, cause):
    engine = shops.engine()
    for table in (Order, "orders"):
        shops.check_refused(cause, engine, table, columns=[column])
    shops.check_refused(cause, engine, groups=[(Order.id, column)])
    with pytest.raises(pgsample.UsageError, match=cause):
        pgsample.bounds(engine, Order, column, 2)
    with pytest.raises(pgsample.UsageError, match="SQL text"):
        pgsample.distinct(engine, Order, expressions=[column])


def test_a_label_stands_for_its_column(shops):
    engine, labelled = shops.engine(execution_options=TO_TENANT), Order.category.label("id")
    fixed = pgsample.fix(engine, Order, columns=labelled, groups=[(Order.id, labelled)], apply=True)
    assert (fixed.columns, fixed.groups) == (("kind",), ('"id","kind"',))
    assert shops.analyzed() == {"tenant.orders"}


def test_an_unquoted_name_is_folded(shops):
    shops.home.execute('CREATE TABLE tenant."ORDERS" AS TABLE public.orders')
    table = sqlalchemy.Table("ORDERS", sqlalchemy.MetaData(), schema="tenant", quote=False)
    shops.check_leads_to("tenant", shops.engine(), table)


def test_a_pipeline_is_refused_and_goes_on(shops):
    with psycopg.connect(shops.home.dsn) as lent:
        with lent.pipeline():
            shops.check_refused("pipeline mode", lent)
            assert lent.execute("SELECT 42").fetchone() == (42,)
        lent.commit()
        assert (lent.autocommit, lent.prepare_threshold) == (False, 5)
        shops.check_leads_to("public", lent)


def test_async_sources_are_refused(shops):
    def check_refused(source):
        shops.check_refused("async.*to_thread", source)

    async def check_all():
        engine = sqlalchemy_async.create_async_engine(shops.url())
        async with (
            engine.connect() as connection,
            sqlalchemy_async.AsyncSession(engine) as session,
            await psycopg.AsyncConnection.connect(shops.home.dsn) as plain,
        ):
            for source in (engine, engine.sync_engine, connection, session, plain):
                check_refused(source)
            await connection.run_sync(check_refused)
            await session.run_sync(check_refused)
        await engine.dispose()

    asyncio.run(check_all())


@pytest.mark.parametrize("driver", ["asyncpg", "psycopg_async"])
def test_a_url_is_only_an_address(shops, driver):
    url = shops.url(driver, shops.elsewhere)
    shops.check_refused("libpq does not accept", url.update_query_dict({"ssl": "require"}))
    shops.check_leads_to("elsewhere", url)


def test_another_drivers_connection_is_refused_by_name(shops):
    url = shops.url("pg8000")
    with closing(pg8000.connect(url.username, database=url.database, **url.query)) as connection:
        shops.check_refused("not pg8000", connection)


def test_an_engine_that_cannot_connect_says_why(shops):
    def creator():
        raise KeyError("hunter2")

    with pytest.raises(pgsample.ServerError, match=r"cannot connect \(KeyError\)"):
        pgsample.distinct(shops.engine(creator=creator), Order)
    engine = shops.engine(pool_size=1, max_overflow=0, pool_timeout=0.01)
    with engine.connect(), pytest.raises(pgsample.ServerError, match="no free connection"):
        pgsample.distinct(engine, Order)
