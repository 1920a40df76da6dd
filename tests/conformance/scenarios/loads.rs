//! A load in ranges: several streams, a source that keeps changing, crashes, and indexes set aside.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use stageprop_core::model::Value;
use stageprop_core::options::{Limit, LoadOptions};
use stageprop_core::report::LoadReport;
use stageprop_core::{ErrorClass, Result, Side};

use super::MYSQL;
use crate::fixtures::Can;
use crate::harness::{
    Call, Database, Fault, Scenario, Trial, assert_says, refusal, scenario, wait,
};

pub(super) fn all() -> Vec<Scenario> {
    vec![
        scenario!(ranges_are_even_whatever_the_key),
        scenario!(labels_are_cut_into_ranges_too)
            .from(MYSQL)
            .on_one_engine(),
        scenario!(edits_between_ranges_leave_one_snapshot),
        scenario!(a_dead_load_is_resumed),
        scenario!(ranges_that_no_longer_add_up_are_read_again),
        scenario!(a_sweep_drops_only_what_is_dead_and_ours),
        scenario!(a_removed_target_keeps_no_dead_load),
        scenario!(a_fast_load_sets_indexes_aside),
        scenario!(a_fast_load_still_finds_bad_rows),
        // Oracle keeps its foreign keys on, and these rows come before their parents.
        scenario!(a_fast_load_in_one_stream_stages_nothing)
            .when(|_, target| target.name() != "oracle"),
        scenario!(a_fast_load_in_one_stream_passes_rows_on).on_one_engine(),
        scenario!(a_fast_load_in_one_stream_still_checks_values).target_can(Can::EnforceTypes),
        scenario!(a_fast_load_survives_a_crash_anywhere).on_one_engine(),
    ]
}

fn load(t: &mut Trial, streams: usize, fast: bool) -> Result<LoadReport> {
    t.load_with(|options| (options.streams, options.fast) = (NonZeroUsize::new(streams), fast))
}

fn staging_tables(database: &mut Database) -> Vec<String> {
    database
        .tables()
        .into_iter()
        .map(|table| table.name.to_string())
        .filter(|name| name.starts_with("_U"))
        .collect()
}

fn is_staging(call: &Call) -> bool {
    call.side == Side::Target && call.text.starts_with("WRITE") && call.text.contains("_ISTG_")
}

const SHOP: &str = "create table brand (id int primary key, code int not null unique);
    create table item (id int primary key, brand int, parent int, price int, foreign key (brand) references brand (id), foreign key (parent) references item (id));
    create index by_price on item (price)";

fn shop(t: &mut Trial) {
    t.both(SHOP);
    t.source
        .insert("brand", (1..=40).map(|id| format!("{id}, {id}")));
    t.source
        .insert("item", (1..=40).map(|id| format!("{id}, {id}, null, {id}")));
    t.source
        .run("update item set parent = id + 1 where id < 40");
    t.install();
}

/// The target's indexes and foreign keys.
fn structure(t: &mut Trial) -> Vec<String> {
    let indexes = ["brand", "item"]
        .into_iter()
        .flat_map(|table| t.target.describe(table).indexes)
        .map(|it| format!("{it:?}"));
    let mut lines = Vec::from_iter(indexes);
    let keys = wait(t.target.session().foreign_keys()).unwrap();
    lines.extend(
        keys.iter()
            .filter(|key| t.target.tables().contains(&key.child))
            .map(|key| format!("{key:?}")),
    );
    lines.sort();
    lines
}

fn ranges_are_even_whatever_the_key(t: &mut Trial) {
    t.both("create table item (shop int, sku varchar(9), n int, primary key (shop, sku, n))");
    t.source.insert(
        "item",
        (0..90).map(|n| format!("{}, '{}', {}", n / 85, ["a", "B", "c-", "c_"][n % 4], n * n)),
    );
    t.install();
    let calls = t.record_calls();
    assert_eq!(load(t, 9, false).unwrap().rows, 90);
    let writes = calls
        .lock()
        .unwrap()
        .iter()
        .filter(|call| is_staging(call))
        .count();
    assert_eq!((writes, staging_tables(&mut t.target)), (9, vec![]));
    t.expect_equal("item");
}

fn labels_are_cut_into_ranges_too(t: &mut Trial) {
    t.both("create table item (k enum('z', 'a', 'm', 'b') primary key)");
    t.source
        .run("insert into item values ('z'), ('a'), ('m'), ('b')");
    t.install();
    let calls = t.record_calls();
    load(t, 4, false).unwrap();
    assert_eq!(
        calls
            .lock()
            .unwrap()
            .iter()
            .filter(|call| is_staging(call))
            .count(),
        4
    );
    t.expect_equal("item");
}

fn edits_between_ranges_leave_one_snapshot(t: &mut Trial) {
    shop(t);
    let mut author = t.source.another_session();
    t.meanwhile(
        |call| is_staging(call) && call.text.contains("item"),
        move || {
            author.run(
                "insert into brand values (0, 0);
                 update item set brand = 0, price = 0 where id in (1, 40);
                 delete from brand where id = 1;
                 update brand set code = 1 where id = 2",
            );
        },
    );
    assert_eq!(load(t, 3, false).unwrap().rows, 80);
    t.expect_equal("brand item");
}

/// The next load dies once `brand` is staged.
fn fail_at_item(t: &mut Trial) {
    let mut fault = Some(Fault::Error(ErrorClass::Other));
    t.observe(move |call| fault.take_if(|_| is_staging(call) && call.text.contains("item")));
}

fn die(t: &mut Trial) {
    fail_at_item(t);
    assert_says(refusal(load(t, 2, false)), &["injected"]);
}

fn a_dead_load_is_resumed(t: &mut Trial) {
    shop(t);
    die(t);
    t.source.run("update brand set code = 0 where id = 1");
    let calls = t.record_calls();
    assert!(load(t, 1, false).unwrap().resumed >= 40);
    assert_eq!(
        calls
            .lock()
            .unwrap()
            .iter()
            .filter(|call| is_staging(call) && call.text.contains("brand"))
            .count(),
        1
    );
    assert_eq!(staging_tables(&mut t.target), [""; 0]);
    t.expect_equal("brand item");
}

fn ranges_that_no_longer_add_up_are_read_again(t: &mut Trial) {
    shop(t);
    die(t);
    let log = t.source.log_of("brand");
    t.source.run(&format!(
        "insert into brand values (0, 0);\n delete from {log}"
    ));
    assert_eq!(load(t, 2, false).unwrap().resumed, 0);
    t.expect_equal("brand item");
}

fn a_removed_target_keeps_no_dead_load(t: &mut Trial) {
    shop(t);
    t.add_target("us", SHOP, "");
    t.on_target("us", async |us| us.install(false).await.unwrap());
    fail_at_item(t);
    let mut options = LoadOptions::default();
    options.streams = NonZeroUsize::new(2);
    let outcome = t.on_target("us", async |us| us.load(&options).await);
    assert_says(refusal(outcome), &["injected"]);
    assert!(!staging_tables(t.database("us")).is_empty());

    t.on_target("us", async |us| us.uninstall(false).await.unwrap());
    assert_eq!(t.database("us").tables().len(), 2);
}

fn a_sweep_drops_only_what_is_dead_and_ours(t: &mut Trial) {
    shop(t);
    let look_alike = "_U1_1_0_0_0_0123456789ab_ISTG_item";
    t.target
        .run(&format!("create table \"{look_alike}\" (id int)"));
    die(t);
    assert_eq!(wait(t.pipeline().sweep()).unwrap().dropped.len(), 2);
    assert_eq!(staging_tables(&mut t.target), [look_alike]);

    let (mut other, (sender, verdict)) = (
        Trial::connect("shop", [&t.source, &t.target], ""),
        std::sync::mpsc::channel(),
    );
    t.meanwhile(is_staging, move || {
        sender.send(wait(other.sweep())).unwrap()
    });
    assert_eq!(load(t, 2, false).unwrap().resumed, 0);
    let swept = verdict.recv().unwrap().unwrap();
    assert!(
        swept.busy.is_some() && swept.dropped.is_empty(),
        "{swept:?}"
    );
    t.expect_equal("brand item");
}

fn a_fast_load_sets_indexes_aside(t: &mut Trial) {
    shop(t);
    let (before, calls) = (structure(t), t.record_calls());
    load(t, 2, true).unwrap();
    assert_eq!(
        calls
            .lock()
            .unwrap()
            .iter()
            .filter(|call| call.text.to_lowercase().contains("by_price"))
            .count(),
        2
    );
    assert_eq!(structure(t), before);
    t.expect_equal("brand item");
}

fn a_fast_load_in_one_stream_stages_nothing(t: &mut Trial) {
    shop(t);
    t.source.run("update item set price = 0 where id = 1");
    let (before, calls) = (structure(t), t.record_calls());
    assert_eq!(load(t, 1, true).unwrap().rows, 80);
    assert!(!calls.lock().unwrap().iter().any(is_staging));
    assert_eq!(structure(t), before);
    t.expect_equal("brand item");
}

fn a_fast_load_in_one_stream_passes_rows_on(t: &mut Trial) {
    t.both(
        "create table item (id {identity}, n int, name varchar(9), price decimal(6,2), at {timestamp}, body {blob})",
    );
    let (name, body) = (
        t.source.literal("a\t\\é"),
        t.source.literal(Value::Bytes(vec![0, 9, 255])),
    );
    t.source.run(&format!(
        "insert into item (n, name, price, body) values (1, {name}, 0.25, {body})"
    ));
    t.install();
    load(t, 1, true).unwrap();
    t.expect_equal("item");
    t.target.run("insert into item (n) values (2)");
    t.target.expect("select n from item where id > 1", "2");
}

fn a_fast_load_in_one_stream_still_checks_values(t: &mut Trial) {
    t.source
        .run("create table item (id int primary key, price decimal(6,3))");
    t.target
        .run("create table item (id int primary key, price decimal(6,2))");
    t.source
        .run("insert into item values (1, 0.25), (2, 0.125)");
    t.install();
    assert_says(refusal(load(t, 1, true)), &["id=2", "keeps 2 decimals"]);
    t.target.expect("select count(*) from item", "0");
}

fn a_fast_load_still_finds_bad_rows(t: &mut Trial) {
    t.source
        .run("create table item (id int primary key, code int, parent int)");
    t.target.run(
        "create table item (id int primary key, code int, parent int, foreign key (parent) references item (id));
         create unique index by_code on item (code)",
    );
    t.source
        .run("insert into item values (1, 1, 4), (2, 1, null), (3, 3, 9), (4, 4, null)");
    t.install();
    assert_says(refusal(load(t, 2, true)), &["2 rows failed"]);
    assert_eq!(staging_tables(&mut t.target), [""; 0]);
    let report = t
        .load_with(|options| (options.fast, options.max_errors) = (true, Some(Limit::AtMost(2))))
        .unwrap();
    assert_eq!((report.rows, report.rejected), (2, 2));
    assert!(
        t.target
            .attempt("insert into item values (5, 4, null)")
            .is_err()
    );
}

fn a_fast_load_survives_a_crash_anywhere(t: &mut Trial) {
    shop(t);
    assert!(crash_everywhere(t, 1) > 40 && crash_everywhere(t, 2) > 100);
}

/// Gives the number of calls that a whole load makes, about.
fn crash_everywhere(t: &mut Trial, streams: usize) -> i64 {
    let (before, countdown) = (structure(t), Arc::new(AtomicI64::new(0)));
    let calls_left = countdown.clone();
    t.observe(move |_| {
        (calls_left.fetch_sub(1, Ordering::SeqCst) == 1).then_some(Fault::Error(ErrorClass::Other))
    });
    let mut step = 30;
    loop {
        countdown.store(step, Ordering::SeqCst);
        let outcome = load(t, streams, true);
        let was_reached = countdown.swap(0, Ordering::SeqCst) <= 0;
        match outcome.map_err(|error| (error, load(t, streams, true))) {
            Ok(report) | Err((_, Ok(report))) => assert_eq!(report.rows, 80, "call {step}"),
            // It has said that it committed, and nothing was left to finish.
            Err((first, again)) => {
                assert!(
                    matches!(first, stageprop_core::Error::Unsettled { .. }),
                    "call {step}: {again:?}"
                )
            }
        }
        assert_eq!(
            (structure(t), staging_tables(&mut t.target)),
            (before.clone(), vec![]),
            "call {step}"
        );
        t.expect_equal("brand item");
        t.target
            .run("update item set parent = null;\n delete from item;\n delete from brand");
        if !was_reached {
            return step;
        }
        step += 7;
    }
}
