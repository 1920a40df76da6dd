//! Changes that an engine hides from ordinary triggers are captured all the same, or are named.

use crate::harness::{Scenario, Trial, assert_says, scenario};
use crate::scenarios::{MARIADB, MYSQL, POSTGRES, SQLITE};

pub(super) fn all() -> Vec<Scenario> {
    vec![
        scenario!(the_rows_of_an_attached_partition).from(POSTGRES),
        scenario!(a_partition_that_was_out_of_sight).from(POSTGRES),
        scenario!(a_truncate_under_an_old_snapshot_fails).from(POSTGRES),
        scenario!(deferrable_keys_shift_in_one_statement).from(POSTGRES),
        scenario!(a_skipped_key_change_is_not_logged).from(MYSQL),
        scenario!(a_delete_from_a_system_versioned_table).from(MARIADB),
        scenario!(a_timestamp_key_is_logged_in_utc)
            .from(MYSQL)
            .on_one_engine(),
        scenario!(a_later_trigger_sets_the_referenced_value).from(MYSQL),
        scenario!(a_later_trigger_ends_the_chain).from(SQLITE),
        scenario!(a_replace_collides_on_a_value_that_it_does_not_spell).from(SQLITE),
        scenario!(check_names_what_cannot_be_captured)
            .from(&["sqlite", "postgres", "mariadb", "mysql"])
            .on_one_engine(),
    ]
}

fn partitioned(t: &mut Trial) {
    t.source.run(
        "create table item (id int primary key, n int) partition by range (id);
  create table low partition of item for values from (0) to (100);
  insert into item values (1, 0)",
    );
    t.target
        .run("create table item (id int primary key, n int)");
    t.start();
}

fn the_rows_of_an_attached_partition(t: &mut Trial) {
    partitioned(t);
    t.source.run(
        "create table born partition of item for values from (100) to (200); insert into item values (100, 0);
  create table empty (like item);
  alter table item attach partition empty for values from (200) to (300);
  insert into item values (200, 0)",
    );
    assert_eq!(t.publish(), "inserted 2");

    t.target.run("update item set n = 7 where id = 1");
    t.source.run(
        "create table full_up (like item); insert into full_up values (300, 0); alter table item attach partition full_up for values from (300) to (400)",
    );
    assert_says(
        t.refused_publish(),
        &["full_up", "attached", "stageprop install"],
    );
    assert_says(t.install(), &["1 row is queued"]);
    assert_eq!(t.publish(), "inserted 1");
}

fn a_partition_that_was_out_of_sight(t: &mut Trial) {
    partitioned(t);
    let spells = [
        (
            "alter table low disable trigger user",
            "alter table low enable trigger user",
        ),
        (
            "alter table item detach partition low",
            "alter table item attach partition low for values from (0) to (100)",
        ),
    ];
    for (hide, show) in spells {
        t.source
            .run(&format!("{hide};\n update low set n = n + 1;\n {show}"));
        assert_says(t.refused_publish(), &["switched off for a time"]);
        t.install();
        assert_eq!(t.publish(), "updated 1");
    }
}

fn a_truncate_under_an_old_snapshot_fails(t: &mut Trial) {
    t.both("create table item (id int primary key)");
    t.start();
    t.source.run("begin isolation level repeatable read");
    assert_says(
        t.source.attempt("truncate item").unwrap_err(),
        &["cannot capture a TRUNCATE"],
    );
}

fn deferrable_keys_shift_in_one_statement(t: &mut Trial) {
    t.source.run(
        "create table item (id int primary key deferrable, n int);\n insert into item values (1, 1), (2, 2), (3, 3)",
    );
    t.target
        .run("create table item (id int primary key, n int, views int)");
    t.start();
    t.target.run("update item set views = n * 100");
    for shift in ["id + 1", "id - 1", "4 - id"] {
        t.source.run(&format!("update item set id = {shift}"));
        t.publish();
        t.target
            .expect("select n, views from item", "1,100 | 2,200 | 3,300");
        t.expect_settled();
    }
}

fn a_skipped_key_change_is_not_logged(t: &mut Trial) {
    t.both("create table link (post int, tag int, primary key (post, tag))");
    t.source
        .run("insert into link values (1, 1), (1, 2), (2, 1)");
    t.start();
    t.source
        .run("update ignore link set tag = 2 where tag = 1;\n delete from link where tag = 1");
    assert_eq!(t.publish(), "updated 1, deleted 1");
    t.expect_equal("link");
}

fn a_delete_from_a_system_versioned_table(t: &mut Trial) {
    t.source.run(
        "create table item (id int primary key, since timestamp(6) generated always as row start, till timestamp(6) generated always as row end, \
  period for system_time (since, till)) with system versioning;\n insert into item (id) values (1), (2)",
    );
    t.target.run("create table item (id int primary key)");
    t.configure("table.item.exclude = ['since', 'till']");
    t.start();
    t.source.run("delete from item where id = 2");
    assert_eq!(t.publish(), "deleted 1");
}

fn a_timestamp_key_is_logged_in_utc(t: &mut Trial) {
    t.both("create table item (seen timestamp primary key, n int)");
    t.source
        .run("insert into item values ('2024-10-27 00:30:00', 1)");
    t.start();
    t.source
        .run("set time_zone = '+02:00';\n update item set n = 2");
    t.source.expect("select @@session.time_zone", "+02:00");
    assert_eq!(t.publish(), "updated 1");
    let triggers = t.source.triggers_on("item");
    assert!(
        triggers
            .iter()
            .any(|trigger| trigger.body.contains("SET time_zone = '+00:00'"))
    );
}

fn a_later_trigger_sets_the_referenced_value(t: &mut Trial) {
    t.source.run(
        "create table brand (id int primary key, name varchar(9), slug varchar(9) unique);
  create table item (id int primary key, slug varchar(9), foreign key (slug) references brand (slug) on update cascade);
  insert into brand values (1, 'A', 'a');
  insert into item values (1, 'a')",
    );
    t.target
        .run("create table item (id int primary key, slug varchar(9))");
    t.configure("tables = ['item']");
    t.start();
    t.source.run(
        "create trigger slugs before update on brand for each row set new.slug = lower(new.name);\n update brand set name = 'B'",
    );
    assert_says(t.refused_publish(), &["slugs", "stageprop install"]);
    t.install();
    assert_eq!(t.publish(), "updated 1");
    t.source.run("update brand set name = 'C'");
    t.publish();
    t.target.expect("select slug from item", "c");
}

fn a_later_trigger_ends_the_chain(t: &mut Trial) {
    t.both("create table item (id int primary key)");
    t.start();
    t.source.run(
        "create trigger hush after insert on item begin select raise(ignore); end;\n insert into item values (1)",
    );
    assert_says(t.refused_publish(), &["hush", "stageprop install"]);
    t.install();
    t.source.run("insert into item values (2)");
    assert_eq!(t.publish(), "inserted 2");
}

fn a_replace_collides_on_a_value_that_it_does_not_spell(t: &mut Trial) {
    t.source.run(
        "create table item (id integer primary key, a int, b int, slot int not null default 0 unique, code int as (a * 10 + b) unique);
  insert into item values (1, 1, 1, 1), (2, 2, 1, 2), (3, 3, 3, 0)",
    );
    t.target
        .run("create table item (id int primary key, a int, b int, slot int, code int)");
    t.start();
    t.source.run(
        "update or replace item set a = 1 where id = 2;\n replace into item values (4, 4, 4, null)",
    );
    assert_eq!(t.publish(), "inserted 1, updated 1, deleted 2");
}

fn check_names_what_cannot_be_captured(t: &mut Trial) {
    let (column, phrase) = match t.source.fixture.name() {
        "sqlite" => ("blob", "blob I/O"),
        "postgres" => ("oid", "large object"),
        _ => ("int", "TRUNCATE"),
    };
    t.both(&format!(
        "create table item (id int primary key, body {column});\n create table page (id int primary key, body {column})"
    ));
    let findings = t.check();
    assert_says(&findings, &[phrase, "The tables are: item, page"]);
    assert_eq!(
        (
            findings.matches(phrase).count(),
            findings.matches("the triggers name").count()
        ),
        (1, 1)
    );
}
