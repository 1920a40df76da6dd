//! The application migrates its schema under a pipeline.

use std::time::Duration;

use stageprop_core::PublishOptions;
use stageprop_core::options::{ConflictAction, Remedy, WatchOptions, Which};
use stageprop_core::report::{SchemaReport, WatchEvent};

use super::{MYSQL, POSTGRES};
use crate::harness::{Fault, Scenario, Trial, assert_says, scenario, setting, wait};

pub(super) fn all() -> Vec<Scenario> {
    vec![
        scenario!(random_migrations_end_in_equal_tables),
        scenario!(apply_adds_what_is_missing),
        scenario!(a_load_and_a_retry_say_what_they_noticed),
        scenario!(a_column_dropped_long_ago_suggests_no_rename),
        scenario!(indexes_are_told_apart_by_their_definitions)
            .from(&["postgres", "sqlite"])
            .on_one_engine(),
        scenario!(a_domain_is_not_replaced)
            .onto(&["postgres"])
            .on_one_engine(),
        scenario!(arrays_are_widened_and_never_narrowed)
            .from(POSTGRES)
            .onto(POSTGRES),
        scenario!(long_text_is_widened_and_never_narrowed)
            .from(&["mysql", "mariadb"])
            .on_one_engine(),
        scenario!(untyped_columns_keep_their_defaults_and_keys)
            .from(&["sqlite"])
            .on_one_engine(),
        scenario!(nothing_is_dropped_or_guessed),
        scenario!(work_survives_a_prepared_migration),
        scenario!(new_values_respect_a_release),
        scenario!(apply_can_be_repeated).on_one_engine(),
        scenario!(watch_goes_on_with_other_tables),
        scenario!(an_index_waits_for_the_rows),
        scenario!(a_type_is_widened).from(MYSQL),
        scenario!(columns_and_types_go_unprepared)
            .from(POSTGRES)
            .onto(POSTGRES),
        scenario!(one_engine_keeps_more)
            .from(&["postgres", "sqlite"])
            .on_one_engine(),
    ]
}

fn items(t: &mut Trial) {
    t.both("create table item (id int primary key, name varchar(5), price int)");
    t.source
        .run("insert into item values (1, 'pot', 10), (2, 'cup', 20)");
    t.configure("conflict_rule = 'changed'");
    t.start();
}

#[track_caller]
fn apply(t: &mut Trial) -> SchemaReport {
    wait(t.pipeline().apply_schema()).unwrap()
}

fn apply_adds_what_is_missing(t: &mut Trial) {
    items(t);
    t.source.run(
        "alter table item add live int default 1 not null;\n create index by_price on item (price);\n create table tag (id int primary key, item int, foreign key (item) references item (id));\n insert into tag values (1, 1);\n update item set live = 0 where id = 2",
    );
    assert_says(
        wait(t.pipeline().plan_schema())
            .unwrap()
            .statements
            .join("\n"),
        &["live", "tag", "INDEX"],
    );
    assert_eq!(t.target.describe("item").columns.len(), 3);
    apply(t);
    assert_eq!(t.publish(), "inserted 1, updated 1");
    t.expect_equal("item tag");
    assert!(t.target.attempt("insert into tag values (2, 9)").is_err());
    assert_eq!(apply(t).statements, [""; 0]);
    let trail = wait(t.pipeline().audit(&Default::default(), 9)).unwrap();
    assert_eq!(
        trail
            .iter()
            .filter(|event| event.kind == "schema.changed")
            .count(),
        1
    );
}

fn nothing_is_dropped_or_guessed(t: &mut Trial) {
    items(t);
    wait(t.pipeline().prepare_schema(&[])).unwrap();
    t.source
        .run("alter table item drop column name;\n alter table item add title varchar(5)");
    let report = apply(t);
    assert_says(
        report.refused.join("\n"),
        &["may be a rename", "has dropped name"],
    );
    assert_says(report.problems.join("\n"), &["item.title"]);
    t.target.expect("select * from item", "1,pot,10 | 2,cup,20");
}

fn work_survives_a_prepared_migration(t: &mut Trial) {
    items(t);
    t.source.run("update item set price = 11 where id = 1");
    t.publish();
    t.edit("sale", "update item set price = 21 where id = 2");
    t.freeze_filter("sale").unwrap();
    wait(t.pipeline().prepare_schema(&[])).unwrap();
    t.both("alter table item drop column name");
    t.edit("new", "insert into item values (3, 30)");
    assert_says(t.refused_publish(), &["prepared for a migration"]);
    t.install();
    assert_eq!(t.publish(), "inserted 1");
    assert_eq!(t.publish_release("sale").unwrap(), "updated 1");
    t.expect_equal("item");
    t.undo_with(|options| options.run = Some(2)).unwrap();
    t.target.expect("select price from item where id = 1", "10");
}

fn new_values_respect_a_release(t: &mut Trial) {
    items(t);
    t.edit("sale", "update item set price = 1 where id = 1");
    t.freeze_filter("sale").unwrap();
    t.source
        .run("alter table item add live int default 1 not null");
    t.target.run("alter table item add live int");
    assert_eq!(t.publish(), "updated 1");
    t.target
        .expect("select price, live from item", "10,NULL | 20,1");
    t.publish_release("sale").unwrap();
    assert_eq!(t.publish(), "updated 1");
    t.expect_equal("item");
}

fn apply_can_be_repeated(t: &mut Trial) {
    items(t);
    t.walk_writes(Fault::LoseAnswer, |t, step, fuse| {
        t.source.run(&format!(
            "alter table item add c{step} int;\n update item set c{step} = {step}"
        ));
        let _ = fuse.during(|| wait(t.pipeline().apply_schema()));
        apply(t);
        t.publish();
        t.expect_equal("item");
    });
}

fn watch_goes_on_with_other_tables(t: &mut Trial) {
    items(t);
    t.source
        .run("create table tag (id int primary key);\n update item set price = 11 where id = 1");
    let (sender, mut problems) = tokio::sync::mpsc::unbounded_channel();
    let mut observe = |event: WatchEvent<'_>| {
        if let WatchEvent::Drifted(found) = event {
            sender.send(found.join(" ")).unwrap();
        }
    };
    let (options, pipeline) = (
        WatchOptions::new(PublishOptions::default(), Duration::from_millis(10)),
        t.pipeline(),
    );
    let found = wait(async {
        tokio::select! { never = pipeline.watch(&options, &mut observe) => match never {}, found = tokio::time::timeout(Duration::from_secs(60), problems.recv()) => found.unwrap().unwrap() }
    });
    assert_says(found, &["tag"]);
    t.target.expect("select price from item where id = 1", "11");
}

fn a_load_and_a_retry_say_what_they_noticed(t: &mut Trial) {
    items(t);
    t.both("alter table item add weight int");
    let load = t.load_with(|it| it.replace = true).unwrap();
    assert_says(load.run.notes.join(" "), &["weight are queued"]);

    t.source.run("update item set price = 11 where id = 1");
    t.target.run("update item set price = 12 where id = 1");
    t.publish_on_conflict(ConflictAction::Hold);
    t.both("alter table item add height int");
    let retry = wait(t.pipeline().resolve(&Which::All, Remedy::Retry)).unwrap();
    assert_says(retry.notes.join(" "), &["height are queued"]);
}

fn an_index_waits_for_the_rows(t: &mut Trial) {
    items(t);
    t.source.run("update item set price = 10");
    t.publish();
    t.source.run(
        "update item set price = 12 where id = 2;\n create unique index by_price on item (price)",
    );
    assert_eq!(apply(t).deferred.len(), 1);
    t.publish();
    assert_eq!(apply(t).statements.len(), 1);
    assert!(t.target.attempt("update item set price = 10").is_err());
}

fn a_type_is_widened(t: &mut Trial) {
    items(t);
    t.source.run(
        "alter table item modify name varchar(50), modify price bigint;\n insert into item values (3, 'cast iron pot', 5000000000)",
    );
    apply(t);
    assert_eq!(t.publish(), "inserted 1");
    t.expect_equal("item");
}

fn columns_and_types_go_unprepared(t: &mut Trial) {
    t.both(
        "create type size as enum ('s', 'm', 'x');\n create table item (id int primary key, size size, note text, price numeric)",
    );
    t.source.run("insert into item values (1, 's', '', 1.5)");
    t.configure("conflict_rule = 'all'");
    t.start();
    t.both("alter table item drop column note");
    t.source.run("update item set size = 'm'");
    assert_eq!(t.publish(), "updated 1");
    t.undo();
    t.target.expect("select size from item", "s");
    t.resolve_all(Remedy::Retry);
    t.both("alter table item alter size type text;\n drop type size");
    t.source
        .run("alter table item alter price type numeric using price * 100");
    assert_eq!(
        t.publish_on_conflict(stageprop_core::options::ConflictAction::Force)
            .split(',')
            .next(),
        Some("updated 1")
    );
    t.expect_equal("item");
}

fn one_engine_keeps_more(t: &mut Trial) {
    t.source.run(
        "create table item (id {identity}, sku text, price int check (price > 0), made text default (lower('NOW')));\n create unique index dear on item (sku) where price > 9;\n create unique index folded on item ((lower(made)), price);\n insert into item (sku, price) values ('a', 10), ('b', 11);\n delete from item where sku = 'b'",
    );
    let next = t
        .source
        .ask("insert into item (price) values (1) returning id");
    t.source.run("delete from item where price = 1");
    t.install();
    assert_eq!(
        t.load_with(|options| options.create_tables = true)
            .unwrap()
            .left_out,
        [""; 0]
    );
    t.target
        .run("insert into item (sku, price) values ('a', 2)");
    t.target
        .expect(&format!("select made from item where id >= {next}"), "now");
    for broken in ["('c', 0)", "('a', 12)", "('d', 10)"] {
        assert!(
            t.target
                .attempt(&format!("insert into item (sku, price) values {broken}"))
                .is_err(),
            "{broken}"
        );
    }
}

fn random_migrations_end_in_equal_tables(t: &mut Trial) {
    let seed = setting("SEED", 1);
    let mut random = fastrand::Rng::with_seed(seed);
    items(t);
    let mut tables = vec![("item".to_owned(), vec!["price".to_owned()])];
    for step in 10..setting("STEPS", 60) + 10 {
        let (position, id) = (random.usize(0..tables.len()), random.u64(1..step));
        let (table, columns) = &mut tables[position];
        let column = columns[random.usize(0..columns.len())].clone();
        match random.u8(0..12) {
            0 | 1 => {
                let addition = format!(
                    "alter table {table} add c{step} int{}",
                    ["", " default 7", " default 7 not null"][random.usize(0..3)]
                );
                columns.push(format!("c{step}"));
                t.source.run(&addition);
                if random.bool() {
                    t.source
                        .run(&format!("update {table} set c{step} = id where id > {id}"));
                }
                if random.bool() {
                    t.target.run(&addition);
                } else {
                    apply(t);
                }
            }
            2 => {
                t.source.run(&format!(
                    "create table t{step} (id int primary key, price int);\n insert into t{step} values (1, 1)"
                ));
                tables.push((format!("t{step}"), vec!["price".into()]));
                apply(t);
            }
            3 => {
                t.source
                    .run(&format!("create index i{step} on {table} ({column})"));
                apply(t);
            }
            4 | 5 => t.source.run(&format!(
                "insert into {table} (id, {column}) values ({step}, {step})"
            )),
            6 => t
                .source
                .run(&format!("delete from {table} where id = {id}")),
            7..=9 => t.source.run(&format!(
                "update {table} set {column} = {step} where id <= {id}"
            )),
            _ => assert!(
                !t.publish().contains("conflicts"),
                "seed {seed}, step {step}"
            ),
        }
    }
    t.publish();
    t.expect_equal(&Vec::from_iter(tables.into_iter().map(|(table, _)| table)).join(" "));
}

fn a_column_dropped_long_ago_suggests_no_rename(t: &mut Trial) {
    t.both("create table shop (id int primary key, fax varchar(20))");
    t.start();
    for migration in [
        "alter table shop drop column fax",
        "alter table shop add email varchar(20)",
    ] {
        wait(t.pipeline().prepare_schema(&[])).unwrap();
        t.source.run(migration);
        assert_eq!(wait(t.pipeline().apply_schema()).unwrap().problems, [""; 0]);
    }
    t.target.expect("select count(email) from shop", "0");
}

fn indexes_are_told_apart_by_their_definitions(t: &mut Trial) {
    t.both("create table item (id int primary key, a text, b text, c text);\n create index on_a on item (lower(a))");
    t.source.run("create index on_c on item (c)");
    t.start();
    wait(t.pipeline().apply_schema()).unwrap();
    t.source.run("create unique index on_b on item (lower(b));\n drop index on_c;\n create unique index on_c on item (c)");
    let applied = wait(t.pipeline().apply_schema()).unwrap();
    assert_eq!((applied.statements.len(), applied.deferred.len()), (2, 0));
    let plan = wait(t.pipeline().plan_schema()).unwrap();
    assert_eq!([plan.statements, plan.left_out].concat(), [""; 0]);
    t.target.run("insert into item values (1, 'a', 'b', 'c')");
    for row in ["(2, 'x', 'B', 'x')", "(2, 'x', 'x', 'c')"] {
        t.target
            .attempt(&format!("insert into item values {row}"))
            .unwrap_err();
    }
}

fn a_domain_is_not_replaced(t: &mut Trial) {
    t.source
        .run("create table item (id int primary key, mail varchar(200))");
    t.target.run("create domain address as varchar(50) check (value like '%@%');\n create table item (id int primary key, mail address)");
    t.start();
    let plan = wait(t.pipeline().plan_schema()).unwrap();
    assert_eq!(plan.statements, [""; 0]);
    assert_says(plan.refused.join(" "), &["Change the domain"]);
}

fn long_text_is_widened_and_never_narrowed(t: &mut Trial) {
    t.source.run(
        "create table item (id int primary key, a mediumtext character set utf8mb4, b longtext)",
    );
    t.target.run(
        "create table item (id int primary key, a longtext character set utf8mb3, b mediumtext)",
    );
    t.start();
    let statements = wait(t.pipeline().plan_schema()).unwrap().statements;
    assert_eq!(statements.len(), 1);
    assert_says(&statements[0], &["\"b\" longtext"]);
}

fn arrays_are_widened_and_never_narrowed(t: &mut Trial) {
    t.both(
        "create table item (id int primary key, tags varchar(2)[], sizes int[], codes bigint[])",
    );
    t.start();
    t.source.run("alter table item alter tags type varchar(9)[], alter sizes type bigint[], alter codes type int[]");
    let report = wait(t.pipeline().apply_schema()).unwrap();
    assert_eq!(report.statements.len(), 2);
    assert_says(
        report.refused.join(" "),
        &["codes is integer[] on the source and bigint[] on the target"],
    );
    t.source
        .run("insert into item values (1, array['summer'], array[5000000000], array[1])");
    assert_eq!(t.publish(), "inserted 1");
    t.expect_equal("item");

    t.source.run("alter table item add marks varchar(9)[]");
    t.target.run(
        "create domain mark as varchar(2) check (value <> '');\n alter table item add marks mark[]",
    );
    assert_eq!(apply(t).statements, [""; 0]);
}

fn untyped_columns_keep_their_defaults_and_keys(t: &mut Trial) {
    t.source.run("create table item (id primary key not null, n default 5, at datetime default '2020-01-01T10:00:00+02:00', code varchar(2) default 'abc')");
    t.install();
    t.load_with(|it| it.create_tables = true).unwrap();
    t.both("insert into item (id) values (1)");
    assert_eq!(t.target.contents("item"), t.source.contents("item"));
    t.target.expect("select typeof(n) from item", "integer");
    t.source.run("insert into item (id) values (5)");
    assert_eq!(
        t.publish_only(|it| (it.tables, it.keys) = (vec!["item".into()], vec!["5".into()]))
            .unwrap(),
        "inserted 1"
    );
}
