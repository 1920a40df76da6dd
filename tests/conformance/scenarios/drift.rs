//! Schemas change under a pipeline, and `check` tells what is wrong.

use stageprop_core::Side;

use super::POSTGRES;
use crate::fixtures::Can;
use crate::harness::{Scenario, Trial, assert_says, scenario, wait};

pub(super) fn all() -> Vec<Scenario> {
    vec![
        scenario!(other_columns_come_and_go),
        scenario!(a_dropped_trigger_stops_the_run),
        scenario!(a_trigger_that_was_off_for_a_time).from(POSTGRES),
        scenario!(a_new_table_is_queued_whole),
        scenario!(a_new_rule_needs_new_triggers),
        scenario!(check_tells_everything_at_once).target_can(Can::EnforceTypes),
        scenario!(check_foresees_a_collision),
        scenario!(check_names_missing_grants)
            .on_one_engine()
            .target_can(Can::LogIn),
        scenario!(a_dba_runs_the_script)
            .from(POSTGRES)
            .onto(POSTGRES),
    ]
}

fn two_items(t: &mut Trial) {
    t.both("create table item (id int primary key, sku int unique, obsolete int)");
    t.source.run("insert into item values (1, 1, 0), (2, 2, 0)");
    t.start();
}

fn other_columns_come_and_go(t: &mut Trial) {
    two_items(t);
    t.source.run(
        "alter table item drop column obsolete;\n alter table item add weight int;\n insert into item values (3, 3, 250)",
    );
    let message = t.refused_publish();
    assert_says(&message, &["item.weight", "ALTER TABLE"]);
    t.target
        .run(message[message.find("ALTER").unwrap()..].trim_end_matches(';'));
    assert_eq!(t.publish(), "inserted 1");
    t.target
        .expect("select weight from item where id = 3", "250");
}

fn a_dropped_trigger_stops_the_run(t: &mut Trial) {
    two_items(t);
    t.source.drop_triggers("item", "");
    t.source
        .run("update item set obsolete = 1 where id = 1;\n delete from item where id = 2");
    assert_says(
        t.refused_publish(),
        &["item", "lost a trigger", "stageprop install"],
    );
    assert_says(t.install(), &["1 row is queued", "verify"]);
    assert_eq!(t.publish(), "updated 1");
    assert_eq!(wait(t.pipeline().verify(&[])).unwrap().total.extra, 1);
}

fn a_trigger_that_was_off_for_a_time(t: &mut Trial) {
    two_items(t);
    t.source
        .run("alter table item disable trigger user;\n update item set obsolete = 1");
    assert_says(t.refused_publish(), &["disabled"]);
    t.source.run("alter table item enable trigger user");
    assert_says(t.refused_publish(), &["switched off"]);
    t.install();
    assert_eq!(t.publish(), "updated 2");
}

fn a_new_table_is_queued_whole(t: &mut Trial) {
    two_items(t);
    t.both("create table page (id int primary key)");
    t.source.run("insert into page values (1), (2)");
    assert_says(t.refused_publish(), &["page", "stageprop install"]);
    t.install();
    assert_eq!(t.publish(), "inserted 2");
    t.expect_equal("item page");
}

fn a_new_rule_needs_new_triggers(t: &mut Trial) {
    two_items(t);
    t.source.run("update item set obsolete = 1 where id = 1");
    t.configure("conflict_rule = 'all'");
    assert_says(t.refused_publish(), &["stale"]);
    assert_eq!(t.install(), "");
    assert_says(t.check(), &["item (id, sku, obsolete)"]);
    assert_eq!(t.publish(), "updated 1");
}

fn check_tells_everything_at_once(t: &mut Trial) {
    t.source.run(
        "create table heap (n int);
         create table page (id int primary key);
         create table item (id int primary key, name varchar(50));
         create table price (id int primary key, cents int)",
    );
    t.target.run(
        "create table item (id int primary key, name varchar(10));\n create table price (id int primary key)",
    );
    let wanted = [
        "heap has no primary key",
        "no table",
        "price.cents",
        "holds 10 characters",
        "not installed",
    ];
    assert_says(t.check(), &wanted);
    assert_eq!((t.source.tables().len(), t.target.tables().len()), (4, 2));
}

fn check_foresees_a_collision(t: &mut Trial) {
    two_items(t);
    assert!(!t.check().contains("Error"));
    t.target.run("insert into item values (9, 3, 0)");
    t.source.run("insert into item values (3, 3, 0)");
    assert_says(
        t.check(),
        &[
            "item id=3",
            "row id=9 already has the same value in the unique index",
        ],
    );
    t.expect_log("item", "3,0");
}

fn check_names_missing_grants(t: &mut Trial) {
    t.both("create table item (id int primary key)");
    t.target.run("grant select on item to stageprop_app");
    let schema = t.target.describe("item").name.schema.unwrap();
    t.configure(&format!(
        "target = '{}'\ntarget_schema = '{schema}'",
        t.target.guest_url()
    ));
    assert_says(
        t.check(),
        &[
            "may not write to",
            "GRANT SELECT, INSERT, UPDATE, DELETE ON",
            "may not create stageprop's tables",
        ],
    );
}

fn a_dba_runs_the_script(t: &mut Trial) {
    t.both("create table item (id serial primary key)");
    t.source.run("insert into item values (1)");
    t.configure(&format!(
        "source = '{}'\ntarget = '{}'",
        t.source.guest_url(),
        t.target.guest_url()
    ));
    let [for_source, for_target] =
        [Side::Source, Side::Target].map(|side| wait(t.pipeline().install_script(side)).unwrap());
    t.source.attempt(&for_source).unwrap();
    t.target.attempt(&for_target).unwrap();
    t.start();
    t.source.run("insert into item values (2)");
    assert_eq!(t.publish(), "inserted 1");
    t.expect_equal("item");
}
