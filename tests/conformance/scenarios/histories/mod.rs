//! Random schemas and histories. Whatever the source accepted must publish, and the target's own data must follow.
//!
//! Each row has a `tag` that no statement changes. The target copies it into a column and a table of its own.

mod releases;
mod schema;
mod statements;

use fastrand::Rng;

use self::releases::Release;
use self::schema::Schema;
use crate::harness::{Scenario, Share, Trial, refusal, scenario, setting};

const HISTORIES_PER_SCHEMA: u64 = 5;

pub(super) fn all() -> Vec<Scenario> {
    vec![
        scenario!(on_one_engine).on_one_engine(),
        scenario!(across_engines),
        scenario!(reviewed_and_undone),
        scenario!(released_in_part),
        scenario!(under_the_changed_rule),
        scenario!(under_the_all_rule),
        scenario!(to_a_target_that_is_often_behind),
    ]
}

fn on_one_engine(t: &mut Trial) {
    play(
        t,
        setting("HISTORIES", 40),
        setting("SEED", 1),
        releases::whole,
    );
}

fn across_engines(t: &mut Trial) {
    play(
        t,
        setting("HISTORIES", 40).div_ceil(2),
        setting("SEED", 1) + 1_000_000,
        releases::whole,
    );
}

fn reviewed_and_undone(t: &mut Trial) {
    play(
        t,
        setting("HISTORIES", 40).div_ceil(4),
        setting("SEED", 1) + 2_000_000,
        releases::reviewed_and_undone,
    );
}

fn released_in_part(t: &mut Trial) {
    play(
        t,
        setting("HISTORIES", 40).div_ceil(4),
        setting("SEED", 1) + 3_000_000,
        releases::in_part,
    );
}

fn under_the_changed_rule(t: &mut Trial) {
    play_under(
        "changed",
        t,
        setting("HISTORIES", 40).div_ceil(4),
        setting("SEED", 1) + 4_000_000,
        releases::whole,
    );
}

fn under_the_all_rule(t: &mut Trial) {
    play_under(
        "all",
        t,
        setting("HISTORIES", 40).div_ceil(4),
        setting("SEED", 1) + 5_000_000,
        releases::whole,
    );
}

/// Random schemas reach two targets as releases, and the second takes several at a time.
fn to_a_target_that_is_often_behind(t: &mut Trial) {
    let first = setting("SEED", 1) + 6_000_000;
    for seed in first..first + setting("HISTORIES", 40).div_ceil(40) {
        t.configure(&format!(
            "conflict_rule = '{}'",
            ["key", "changed"][seed as usize % 2]
        ));
        let mut game = Game::new(t, seed);
        let inline = !game.t.source.dialect().capabilities().adds_foreign_keys;
        game.t
            .add_target("us", &game.schema.ddl(inline, false).join(";\n"), "");
        game.t.start_targets("us");
        for round in 1..=HISTORIES_PER_SCHEMA {
            if game.history(releases::to_main) != Ending::Equal {
                break;
            }
            if round == HISTORIES_PER_SCHEMA || game.rng.u8(..3) == 0 {
                game.t.publish_to("us").unwrap();
                for query in game.schema.contents() {
                    assert_eq!(
                        game.t.database("us").ask(&query),
                        game.t.source.ask(&query),
                        "{query}: us, then source"
                    );
                }
            }
        }
        drop(game);
        *t = Trial::new(&t.source.fixture, &t.target.fixture, Share::ALL);
    }
}

fn play(t: &mut Trial, wanted: u64, first_seed: u64, release: Release) {
    play_under("key", t, wanted, first_seed, release);
}

fn play_under(rule: &str, t: &mut Trial, wanted: u64, first_seed: u64, release: Release) {
    let (mut equal, mut refused, mut invalid) = (0, 0, 0);
    let share = t.share;
    let wanted = wanted.div_ceil(share.stride.min(2) as u64);
    for seed in (first_seed..).filter(|seed| share.plays(*seed)) {
        t.configure(&format!("conflict_rule = '{rule}'"));
        let mut game = Game::new(t, seed);
        for _ in 0..HISTORIES_PER_SCHEMA.min(wanted - equal - refused) {
            let ending = game.history(release);
            equal += u64::from(ending == Ending::Equal);
            refused += u64::from(ending == Ending::NoSpareValue);
            invalid += u64::from(ending == Ending::InvalidSource);
            if ending != Ending::Equal {
                break;
            }
        }
        if equal + refused == wanted {
            break;
        }
        drop(game);
        *t = Trial::new(&t.source.fixture, &t.target.fixture, Share::ALL);
    }
    let (source, target) = (t.source.fixture.name(), t.target.fixture.name());
    println!(
        "{source}>{target}: {equal} histories ended equal, {refused} in the named refusal; \
         {invalid} were invalid"
    );
    assert!(refused + invalid <= wanted.div_ceil(10));
}

#[derive(Clone, Copy, PartialEq)]
enum Ending {
    Equal,
    /// The one known refusal.
    NoSpareValue,
    /// MySQL 9.6 lets some statements break a foreign key.
    InvalidSource,
}

struct Game<'a> {
    t: &'a mut Trial,
    rng: Rng,
    schema: Schema,
    last_tag: u32,
    /// What is printed if the game fails.
    script: Vec<String>,
}

impl<'a> Game<'a> {
    fn new(t: &'a mut Trial, seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let schema = Schema::draw(&mut rng, [&t.source.fixture, &t.target.fixture]);
        let script = [vec![format!("-- seed {seed}")], schema.ddl(false, false)].concat();
        let mut game = Self {
            t,
            rng,
            schema,
            last_tag: 0,
            script,
        };
        for (database, is_target) in [(&mut game.t.source, false), (&mut game.t.target, true)] {
            let inline = !database.dialect().capabilities().adds_foreign_keys;
            database.run(&game.schema.ddl(inline, is_target).join(";\n"));
        }
        game.t.configure("outside_cascade = 'allow'");
        game.edit(30);
        if game.is_valid() {
            game.t.start();
        }
        game
    }

    fn edit(&mut self, count: usize) {
        for _ in 0..count {
            for statement in self.schema.statements(&mut self.rng, &mut self.last_tag) {
                // The source refuses many, and those are not part of the history.
                if self.t.source.attempt(&statement).is_ok_and(|rows| rows > 0) {
                    self.script.push(statement);
                }
            }
        }
    }

    fn is_valid(&mut self) -> bool {
        self.schema
            .orphans()
            .all(|query| self.t.source.ask(&query).is_empty())
    }

    fn history(&mut self, release: Release) -> Ending {
        if !self.is_valid() {
            return Ending::InvalidSource;
        }
        for _ in 0..self.rng.usize(1..=2) {
            let published = self.last_tag;
            self.t.target.run(&self.schema.claim().join(";\n"));
            self.script.push("-- published".into());
            let length = self.rng.usize(5..50);
            self.edit(length);
            if !self.is_valid() {
                return Ending::InvalidSource;
            }
            let outcome = release(self);
            if outcome.is_err() {
                let message = refusal(outcome);
                assert!(message.contains("no spare value"), "{message}");
                return Ending::NoSpareValue;
            }
            for query in self.schema.contents() {
                assert_eq!(
                    self.t.target.ask(&query),
                    self.t.source.ask(&query),
                    "{query}: target, then source"
                );
            }
            self.schema
                .strays(published)
                .iter()
                .for_each(|query| self.t.target.expect(query, ""));
        }
        Ending::Equal
    }
}

impl Drop for Game<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            println!("{};", self.script.join(";\n"));
        }
    }
}
