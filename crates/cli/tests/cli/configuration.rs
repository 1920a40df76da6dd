use crate::shop::{Shop, assert_says, finish};

#[test]
fn an_unknown_setting_is_named() {
    let shop = Shop::new();
    shop.configure("table.price.exlude = ['cents']");
    assert_says(&shop.run("status", 2), &["exlude", "`exclude`"]);
}

#[test]
fn no_error_repeats_a_password() {
    let shop = Shop::new();
    for file in [
        "[pipelines.p]\nsource = \"mysql://ann:swordfish@db/x",
        "[pipelines.p]\nsource = 'mysql://ann:swordfish#@db/x'\ntarget = 'sqlite://live.db'",
        "[pipelines.p]\nsource = 'db2://ann:swordfish@db/x'\ntarget = 'sqlite://live.db'",
        "pipelines.p = 'mysql://ann:swordfish@db/x'",
    ] {
        shop.write("stageprop.toml", file);
        let output = shop.run("status --json -vv", 2);
        assert!(!output.contains("swordfish"), "{output}");
    }
}

#[test]
fn a_file_from_a_windows_editor_reads_like_a_clean_one() {
    let shop = Shop::new();
    let text = format!(
        "\u{feff}{}",
        shop.read("stageprop.toml").replace('\n', "\r\n")
    );
    shop.write("stageprop.toml", &text);
    shop.run("status", 0);
    shop.write(
        "stageprop.toml",
        text.encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<u8>>(),
    );
    assert_says(&shop.run("status", 2), &["Save it as UTF-8"]);
}

#[test]
fn the_environment_overrides_the_file() {
    let shop = Shop::new();
    let output = finish(
        shop.command("status")
            .env("STAGEPROP_PIPELINES__SHOP__ENABLED", "false"),
        0,
    );
    assert_says(&output, &["(disabled)"]);
    finish(
        shop.command("status")
            .env("STAGEPROP_TARGET_PASSWORD", "unrelated"),
        0,
    );
}

#[test]
fn a_missing_password_is_named() {
    let shop = Shop::new();
    shop.configure("target_password_env = 'NO_SUCH_VARIABLE'");
    assert_says(&shop.run("status", 2), &["NO_SUCH_VARIABLE"]);
}

#[test]
fn two_ways_to_a_password_are_named_by_their_keys() {
    let shop = Shop::new();
    shop.configure(
        "targets.us = { url = 'sqlite://us.db', password_env = 'A', password_file = 'b' }",
    );
    assert_says(
        &shop.run("status", 2),
        &["both password_env and password_file"],
    );
    shop.configure("source_password_env = 'A'\nsource_password_file = 'b'");
    assert_says(
        &shop.run("status", 2),
        &["both source_password_env and source_password_file"],
    );
}

#[test]
fn paths_start_at_the_file() {
    let shop = Shop::new();
    let file = shop.0.path().join("stageprop.toml");
    finish(
        shop.command("status --config")
            .arg(file)
            .current_dir(std::env::temp_dir()),
        0,
    );
}

#[test]
fn several_pipelines_need_a_choice() {
    let shop = Shop::new();
    shop.configure(
        "[pipelines.broken]\nsource = 'sqlite://staging.db'\ntarget = 'sqlite://nowhere.db'",
    );
    assert_says(&shop.run("publish", 2), &["broken, shop", "--pipeline"]);
    shop.run("publish --pipeline shop", 0);
    assert_says(
        &shop.run("publish --all --json", 1),
        &[
            r#"{"pipeline":"broken","error""#,
            r#"{"pipeline":"shop","run""#,
        ],
    );
}

#[test]
fn a_file_past_a_limit_is_refused() {
    let shop = Shop::new();
    let key = ["a"; 70].join(".");
    shop.write(
        "stageprop.toml",
        format!(
            "x = {}1{}",
            format!("{{ {key} = ").repeat(70),
            " }".repeat(70)
        ),
    );
    assert_says(&shop.run("status", 2), &["8 levels"]);
    shop.write("stageprop.toml", "#".repeat(2 << 20));
    assert_says(&shop.run("status", 2), &["1 MiB"]);
}

#[test]
fn a_wrong_choice_lists_the_right_ones() {
    let shop = Shop::new();
    shop.configure("on_conflict = 'HOLD'");
    assert_says(&shop.run("status", 2), &["`hold`", "`force`"]);
}

#[test]
fn a_huge_timeout_is_as_good_as_none() {
    let shop = Shop::new();
    shop.configure("lock_timeout = '500000000years'");
    shop.run("status", 0);
}
