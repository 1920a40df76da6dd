//! Capture has no holes, and the application does not notice it.

use super::{MYSQL, POSTGRES, SQLITE};
use crate::fixtures::Can;
use crate::harness::{Client, Scenario, Trial, assert_says, scenario, wait};

pub(super) fn all() -> Vec<Scenario> {
    vec![
        scenario!(cascades_from_outside_the_pipeline),
        scenario!(a_cascade_down_a_tree).source_can(Can::CascadeInCircles),
        scenario!(counts_and_last_ids_stay_as_they_were).on_one_engine(),
        scenario!(the_application_needs_no_new_right)
            .on_one_engine()
            .source_can(Can::LogIn),
        scenario!(a_write_through_a_parent_is_seen).from(POSTGRES),
        scenario!(a_table_cannot_slip_under_a_parent).from(POSTGRES),
        scenario!(entries_carry_their_labels),
        scenario!(replace_and_ignore).from(SQLITE),
        scenario!(a_users_trigger_logs_first).from(SQLITE),
        scenario!(replace_and_on_duplicate_key).from(MYSQL),
        scenario!(verify_finds_a_truncate_that_fires_no_trigger).from(MYSQL),
        scenario!(truncate_upsert_and_merge).from(POSTGRES),
        scenario!(partitions_old_and_new).from(POSTGRES),
    ]
}

const ITEM: &str = "create table item (id int primary key, sku varchar(9) unique, n int)";

fn cascades_from_outside_the_pipeline(t: &mut Trial) {
    t.source.run(
        "create table brand (id int primary key);
         create table line (id int primary key, brand int, foreign key (brand) references brand (id) on delete cascade);
         create table item (id int primary key, line int, foreign key (line) references line (id) on delete cascade);
         create table ad (id int primary key, item int, foreign key (item) references item (id) on delete set null);
         insert into brand values (1), (2);
         insert into line values (1, 1), (2, 2);
         insert into item values (1, 1), (2, 1), (3, 2);
         insert into ad values (1, 1), (2, 3)",
    );
    t.target.run(
        "create table item (id int primary key, line int);\n create table ad (id int primary key, item int)",
    );
    t.configure("tables = ['item', 'ad']");
    t.start();
    t.source.run("delete from brand where id = 1");
    assert_eq!(t.publish(), "updated 1, deleted 2");
    t.expect_equal("item ad");
}

fn a_cascade_down_a_tree(t: &mut Trial) {
    t.both(
        "create table node (id int primary key, up int, foreign key (up) references node (id) on delete cascade)",
    );
    t.source
        .run("insert into node values (0, null), (20, null)");
    t.source
        .insert("node", (1..10).map(|id| format!("{id}, {}", id - 1)));
    t.start();
    t.source.run("delete from node where id = 0");
    assert_eq!(t.publish(), "deleted 10");
    t.expect_equal("node");
}

fn counts_and_last_ids_stay_as_they_were(t: &mut Trial) {
    t.both("create table item (id {identity}, n int)");
    t.source.run("insert into item (n) values (1), (2), (3)");
    t.start();
    for _ in 0..3 {
        assert_eq!(t.source.attempt("update item set n = n + 1").unwrap(), 3);
    }
    assert_eq!(
        t.source.attempt("insert into item (n) values (0)").unwrap(),
        1
    );
    t.source.expect("select {last id}", "4");
    assert_eq!(
        t.source.attempt("delete from item where id < 3").unwrap(),
        2
    );
}

fn the_application_needs_no_new_right(t: &mut Trial) {
    t.both(ITEM);
    t.source
        .run("grant select, insert, update, delete on item to stageprop_app");
    t.start();
    let mut guest = Client::new(t.source.fixture.as_ref(), &t.source.guest_url());
    let (item, log) = (t.source.describe("item").name, t.source.log_of("item"));
    guest.run(&format!(
        "insert into {item} values (1, 'a', 0), (2, 'b', 0);\n update {item} set n = 1;\n delete from {item} where id = 2"
    ));
    assert!(
        guest
            .attempt(&format!("delete from {}.{log}", item.schema.unwrap()))
            .is_err()
    );
    guest.disconnect();
    t.source.expect(
        &format!("select distinct lower(author) from {log}"),
        "stageprop_app",
    );
    assert_eq!(t.publish(), "inserted 1");
}

fn a_write_through_a_parent_is_seen(t: &mut Trial) {
    t.source.run(
        "create table thing (id int, n int);\n create table item (primary key (id)) inherits (thing)",
    );
    t.target
        .run("create table item (id int primary key, n int)");
    t.source.run("insert into item values (1, 0), (2, 0)");
    t.configure("tables = ['item']");
    t.start();
    t.source
        .run("update thing set n = 1;\n delete from thing where id = 2");
    assert_eq!(t.publish(), "updated 1, deleted 1");
}

fn a_table_cannot_slip_under_a_parent(t: &mut Trial) {
    t.both("create table item (id int primary key, n int)");
    t.source.run("insert into item values (1, 0), (2, 0)");
    t.source.run(
        "create table thing (id int, n int);\n create table whole (id int, n int) partition by range (id)",
    );
    t.configure("tables = ['item']");
    t.start();
    let triggers = t.source.triggers_on("item");
    let guard = triggers
        .iter()
        .find(|it| it.name.name.as_str().ends_with("delete_replica"))
        .unwrap();
    for adoption in [
        "alter table item inherit thing",
        "alter table whole attach partition item default",
    ] {
        assert_says(
            t.source.attempt(adoption).unwrap_err().to_string(),
            &[guard.name.name.as_str()],
        );
    }
    let statement = t.source.dialect().drop_trigger(&guard.name);
    t.source.run(statement.as_str());
    t.source
        .run("alter table item inherit thing;\n update thing set n = 1");
    assert_says(t.install(), &["all 2 rows are queued"]);
    assert_eq!(t.publish(), "updated 2");
}

fn entries_carry_their_labels(t: &mut Trial) {
    t.both(
        "create table item (id int primary key, store int);\n create table page (id int primary key)",
    );
    t.configure("table.item = { filter_column = 'store', scope_column = 'store', priority = 7 }");
    t.start();
    t.source
        .run("insert into item values (1, 0), (2, 12);\n insert into page values (1)");
    t.source.label("spring");
    t.source.run("insert into page values (2), (3)");
    let log = t.source.log_of("item");
    t.source.expect(
        &format!("select k1, filter_value, scope, priority from {log}"),
        "1,0,0,7 | 2,12,1,7",
    );
    let status = wait(t.pipeline().status()).unwrap();
    let pages = status
        .tables
        .iter()
        .skip(2)
        .map(|line| (line.filter.as_deref(), line.pending));
    assert_eq!(pages.collect::<Vec<_>>(), [(None, 1), (Some("spring"), 2)]);
    assert!(
        status.oldest_seconds.is_some_and(|age| age < 600.0),
        "{status:?}"
    );
}

fn three_items(t: &mut Trial) {
    t.both(ITEM);
    t.source
        .run("insert into item values (1, 'a', 0), (2, 'b', 0), (3, 'c', 0)");
    t.start();
}

fn replace_and_ignore(t: &mut Trial) {
    three_items(t);
    t.target.run("update item set n = 99 where id = 3");
    t.source.run(
        "replace into item values (1, 'b', 1);\n insert or ignore into item values (3, 'x', 1)",
    );
    assert_eq!(t.publish(), "updated 1, deleted 1");
    t.source
        .run("pragma recursive_triggers = on;\n replace into item values (4, 'b', 2)");
    assert_eq!(t.publish(), "inserted 1, deleted 1");
    t.target.expect("select * from item", "3,c,99 | 4,b,2");
}

fn a_users_trigger_logs_first(t: &mut Trial) {
    three_items(t);
    t.source.run(
        "create trigger veto after insert on item when new.n < 0 begin delete from item where id = new.id; end",
    );
    t.source
        .run("insert into item values (4, 'd', -1), (5, 'e', 1)");
    assert_eq!(t.publish(), "inserted 1");
    t.expect_equal("item");
}

fn replace_and_on_duplicate_key(t: &mut Trial) {
    three_items(t);
    t.source.run(
        "replace into item values (1, 'b', 1);
         insert into item values (9, 'c', 0) on duplicate key update n = 5;
         insert ignore into item values (3, 'z', 0)",
    );
    assert_eq!(t.publish(), "updated 2, deleted 1");
    t.expect_equal("item");
}

fn verify_finds_a_truncate_that_fires_no_trigger(t: &mut Trial) {
    three_items(t);
    t.source.run("truncate item");
    assert_eq!(wait(t.pipeline().verify(&[])).unwrap().total.extra, 3);
}

fn truncate_upsert_and_merge(t: &mut Trial) {
    three_items(t);
    t.source.run(
        "truncate item;
         insert into item values (1, 'a', 0), (4, 'd', 0);
         insert into item values (9, 'a', 0), (5, 'e', 0) on conflict (sku) do update set n = 7;
         merge into item using (values (4), (6)) new (id) on item.id = new.id
           when matched then delete when not matched then insert values (new.id, 'f', 0)",
    );
    assert_eq!(t.publish(), "inserted 2, updated 1, deleted 2");
    t.expect_equal("item");
}

fn partitions_old_and_new(t: &mut Trial) {
    t.source.run(
        "create table price (id int primary key, n int) partition by range (id);
         create table price_low partition of price for values from (0) to (100);
         insert into price values (1, 1), (2, 2), (3, 3)",
    );
    t.target
        .run("create table price (id int primary key, n int, views int)");
    t.start();
    t.target.run("update price set views = id");
    t.source.run(
        "create table price_high partition of price for values from (100) to (200);
         insert into price_high values (100, 0);
         update price set id = 101 where id = 1;
         update price set id = 4 where id = 2",
    );
    t.publish();
    t.target.expect(
        "select * from price",
        "100,0,NULL | 101,1,1 | 3,3,3 | 4,2,2",
    );
    t.source.run("truncate price_low");
    assert_eq!(t.publish(), "deleted 2");
    t.expect_settled();
}
