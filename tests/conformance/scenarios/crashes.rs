//! A fault walks through every call of a publish. Nothing may be lost, written twice, or taken for a conflict.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use stageprop_core::{ErrorClass, Side};

use crate::harness::{Fault, Scenario, Trial, scenario, wait};

pub(super) fn all() -> Vec<Scenario> {
    vec![
        scenario!(an_error_at_each_call),
        scenario!(a_broken_connection_at_each_call),
        scenario!(a_lost_answer_at_each_call),
        scenario!(an_error_at_each_call_of_a_tangled_run),
        scenario!(a_lost_answer_at_each_call_of_a_large_run),
        scenario!(contention_is_retried),
        scenario!(a_commit_is_remembered_when_another_run_follows_it),
    ]
}

fn an_error_at_each_call(t: &mut Trial) {
    walk(t, Fault::Error(ErrorClass::Other), false);
}

fn a_broken_connection_at_each_call(t: &mut Trial) {
    walk(t, Fault::Break, false);
}

fn a_lost_answer_at_each_call(t: &mut Trial) {
    // A lost answer leaves a commit in doubt, so each engine must meet it at every call.
    t.take_every_call();
    walk(t, Fault::LoseAnswer, false);
}

fn an_error_at_each_call_of_a_tangled_run(t: &mut Trial) {
    walk(t, Fault::Error(ErrorClass::Other), true);
}

fn walk(t: &mut Trial, fault: Fault, is_tangled: bool) {
    t.source
        .run("create table item (id int primary key, shelf int not null unique, n int)");
    t.target.run(
        "create table item (id int primary key, shelf int not null unique, n int check (n < 9000))",
    );
    t.source
        .run("insert into item values (1, 1, 0), (2, 2, 0), (100, 100, 0)");
    t.configure("max_errors = 1");
    t.start();
    t.walk(fault, |t, step, fuse| {
        edit(t, step, is_tangled);
        let before = t.target.ask("select * from item");
        let outcome = fuse.during(|| t.publish_with(|_| ()));
        assert!(
            outcome.is_ok() || matches!(fault, Fault::Error(_)),
            "step {step} was not retried: {outcome:?}"
        );

        // A second write of the same change would undo this edit.
        let has_landed = t.target.ask("select * from item") != before;
        t.target.run(&format!(
            "update item set n = -1 where id = 1 and n = {step}"
        ));
        t.publish();
        t.target.expect(
            "select count(*) from item where n = -1",
            if has_landed { "1" } else { "0" },
        );
        t.target
            .run(&format!("update item set n = {step} where id = 1"));
        expect_exactly_once(t, step, is_tangled);
    });
}

fn edit(t: &mut Trial, step: i64, is_tangled: bool) {
    let (old, new) = (99 + step, 100 + step);
    t.source.run(&format!(
        "update item set n = {step} where id in (1, 2);
         delete from item where id = {old};
         insert into item values ({new}, {new}, 0)"
    ));
    if is_tangled {
        t.source.run(&format!(
            "update item set shelf = -shelf where id in (1, 2);
             update item set shelf = 3 + shelf where id in (1, 2);
             insert into item values (-{new}, -{new}, 9000)"
        ));
    }
}

fn expect_exactly_once(t: &mut Trial, step: i64, is_tangled: bool) {
    assert_eq!(
        t.target.ask("select * from item"),
        t.source.ask("select * from item where n < 9000"),
        "step {step}"
    );
    let held = if is_tangled { step } else { 0 };
    t.target.expect(
        "select count(*), sum(inserted), sum(updated), sum(deleted), sum(held), sum(conflicts) from stageprop_runs where run_id > 1",
        &format!("{step},{step},{},{step},{held},0", 2 * step),
    );
    t.target.expect(
        "select count(*) from stageprop_exceptions",
        &held.to_string(),
    );
    let log = t.source.log_of("item");
    t.source.expect(
        &format!("select count(*), count(case when status = -3 then 1 end) from {log}"),
        &format!("{held},{held}"),
    );
}

/// From 1,000 changes on, a run is first tried without inspection.
fn a_lost_answer_at_each_call_of_a_large_run(t: &mut Trial) {
    t.both("create table item (id int primary key, n int)");
    t.source
        .insert("item", (1..=1000).map(|id| format!("{id}, 0")));
    t.start();
    let countdown = Arc::new(AtomicI64::new(0));
    let (calls_left, mut is_writing) = (countdown.clone(), false);
    t.observe(move |call| {
        // The small runs have covered the calls before the staging.
        is_writing =
            (is_writing || call.is(Side::Target, "WRITE")) && !call.is(Side::Target, "UNLOCK");
        (is_writing && calls_left.fetch_sub(1, Ordering::SeqCst) == 1).then_some(Fault::LoseAnswer)
    });
    for step in 1.. {
        t.source.run(&format!("update item set n = {step}"));
        countdown.store(step, Ordering::SeqCst);
        assert_eq!(t.publish(), "updated 1000", "call {step}");
        let was_reached = countdown.swap(0, Ordering::SeqCst) <= 0;
        t.target
            .expect("select min(n), max(n) from item", &format!("{step},{step}"));
        t.target.expect(
            "select count(*), sum(conflicts) from stageprop_runs where run_id > 1",
            &format!("{step},0"),
        );
        t.expect_log("item", "");
        if !was_reached {
            return assert!(step > 15, "a publish has only {step} calls");
        }
    }
}

fn a_commit_is_remembered_when_another_run_follows_it(t: &mut Trial) {
    t.both("create table item (id int primary key)");
    t.start();
    t.source.run("insert into item values (1)");
    let mut rival = Some((
        Trial::connect("shop", [&t.source, &t.target], ""),
        t.source.another_session(),
    ));
    let mut has_committed = false;
    t.observe(move |call| {
        if let Some((mut pipeline, mut author)) =
            rival.take_if(|_| has_committed && call.is(Side::Target, "TRY_LOCK"))
        {
            author.run("insert into item values (2), (3)");
            wait(pipeline.publish(&Default::default())).unwrap();
        }
        (call.is(Side::Target, "COMMIT") && !std::mem::replace(&mut has_committed, true))
            .then_some(Fault::LoseAnswer)
    });
    assert_eq!(t.publish(), "inserted 1");
    t.target.expect("select id from item", "1 | 2 | 3");
}

fn contention_is_retried(t: &mut Trial) {
    t.both("create table item (id int primary key)");
    t.start();
    t.source.run("insert into item values (1)");
    let mut deadlocks = 0..2;
    t.observe(move |call| {
        let is_write = call.side == Side::Target && call.text.contains("INSERT INTO");
        (is_write && deadlocks.next().is_some()).then_some(Fault::Error(ErrorClass::Contention))
    });
    assert_eq!(t.publish(), "inserted 1");
    assert_eq!(t.exceptions(), "");
}
