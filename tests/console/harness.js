// The real binary, and a real browser. CHROMIUM and STAGEPROP_BIN name others than the usual ones.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";

import axe from "axe-core";
import { chromium } from "playwright-core";

const BINARY = process.env.STAGEPROP_BIN ?? fileURLToPath(new URL("../../target/debug/stageprop", import.meta.url));
export const PASSWORD = "correct horse";
export const ROLES = ["viewer", "editor", "approver", "publisher"];

/** @returns {Promise<number>} */
export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** A folder with a configuration, and the consoles that serve it. */
export class Site {
  folder = mkdtempSync(join(tmpdir(), "stageprop-console-"));
  /** @type {import("node:child_process").ChildProcess[]} */
  servers = [];
  output = "";
  url = "";

  /** @param {string} command @param {string} [input] @returns {string} */
  run(command, input = "") {
    return execFileSync(BINARY, command.split(" "), { cwd: this.folder, input, encoding: "utf8" });
  }

  /** @param {string} name @param {string} text */
  write(name, text) {
    writeFileSync(join(this.folder, name), text);
  }

  /** @param {(text: string) => string} change */
  configure(change) {
    this.write("stageprop.toml", change(readFileSync(join(this.folder, "stageprop.toml"), "utf8")));
  }

  /** A user and a token for each role, named after it. @returns {string} */
  accounts() {
    const hash = this.run("hash-password", PASSWORD).trim();
    const lines = ROLES.map((role) => {
      this.write(role, role.padEnd(32, "0"));
      return `users.${role} = { password_hash = "${hash}", roles = ["${role}"] }\ntokens.${role} = { token_file = "${role}", roles = ["${role}"] }\n`;
    });
    return `\n[console]\n${lines.join("")}`;
  }

  /** @param {string} command @param {number} [port] @returns {Promise<string>} */
  async start(command, port) {
    const address = `127.0.0.1:${port ?? (await freePort())}`;
    const server = spawn(BINARY, [...command.split(" "), "--listen", address], { cwd: this.folder });
    this.servers.push(server);
    for (const stream of [server.stdout, server.stderr]) stream.on("data", (text) => (this.output += text));
    while (!(await fetch(`http://${address}/login`).catch(() => null))) {
      assert.equal(server.exitCode, null, this.output);
      await setTimeout(100);
    }
    this.url ||= `http://${address}`;
    return `http://${address}`;
  }

  /** @param {string} role @param {string} path @param {unknown} [body] @returns {Promise<Response>} */
  call(role, path, body) {
    const headers = { authorization: `Bearer ${role.padEnd(32, "0")}` };
    return fetch(this.url + path, body === undefined ? { headers } : { headers, method: "POST", body: JSON.stringify(body) });
  }

  async stop() {
    await Promise.all(this.servers.filter((server) => server.kill()).map((server) => once(server, "exit")));
    rmSync(this.folder, { recursive: true });
  }
}

/** @returns {Promise<import("playwright-core").Browser>} */
export function openBrowser() {
  const onPath = process.env.PATH.split(delimiter).flatMap((folder) => ["chromium", "google-chrome"].map((name) => join(folder, name)));
  return chromium.launch({ executablePath: process.env.CHROMIUM ?? onPath.find(existsSync) });
}

/**
 * @param {import("playwright-core").Browser} browser
 * @param {Site} site
 * @param {string} name
 * @param {{ password?: string } & import("playwright-core").BrowserContextOptions} [options]
 * @returns {Promise<import("playwright-core").Page>}
 */
export async function logIn(browser, site, name, { password = PASSWORD, ...options } = {}) {
  const page = await browser.newPage({ baseURL: site.url, timezoneId: "Europe/Berlin", ...options });
  page.on("pageerror", (error) => assert.fail(error));
  await page.goto("/");
  await page.getByLabel("Name").fill(name);
  await page.getByLabel("Password").fill(password);
  await page.keyboard.press("Enter");
  await page.getByRole("button", { name: "Log out" }).waitFor();
  return page;
}

/** @param {import("playwright-core").Page} page @param {string} name @param {string | RegExp} answer */
export async function press(page, name, answer) {
  await page.getByRole("button", { name, exact: true }).click();
  await page.getByText(answer).first().waitFor().catch(async () => assert.fail(`no "${answer}" in: ${await page.locator("main").innerText()}`));
}

/**
 * Checks the page against WCAG 2.2 AA, on a desk and on a phone. SCREENSHOTS names a folder for pictures of it.
 * @param {import("playwright-core").Page} page @param {string} name
 */
export async function inspect(page, name) {
  await page.evaluate(axe.source);
  for (const [width, colorScheme] of [[375, "dark"], [1280, "light"]]) {
    await page.setViewportSize({ width, height: 800 });
    await page.emulateMedia({ colorScheme });
    const { violations } = await page.evaluate(() => window.axe.run({ runOnly: ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"] }));
    assert.deepEqual(violations.map((it) => `${name}: ${it.id} ${it.nodes[0].html}`), []);
    const tooWide = await page.evaluate(() => [...document.querySelectorAll("body *")].find((it) => it.getBoundingClientRect().right > innerWidth)?.outerHTML);
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${name} scrolls sideways: ${tooWide}`);
    if (process.env.SCREENSHOTS) await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}-${width}.png`), fullPage: true });
  }
}
