//! Building and serving the page. Trunk does the work, as Trunk.toml and index.html describe it.

use std::process::Command;

use anyhow::Result;

use crate::process::{run, say};
use crate::tools;

#[derive(Clone, Copy, Default, clap::Args)]
pub struct Profile {
    /// Rebuild in seconds, for a page that is larger and slower
    #[arg(long)]
    debug: bool,
}

pub fn build(profile: Profile) -> Result<()> {
    run(&mut trunk("build", profile)?)?;
    say("the site is in dist/");
    Ok(())
}

pub fn serve(profile: Profile, port: u16, open: bool) -> Result<()> {
    let mut trunk = trunk("serve", profile)?;
    say(&format!("the page will be at http://127.0.0.1:{port}/ once it is built"));
    run(trunk.args(["--port", &port.to_string()]).args(open.then_some("--open")))
}

fn trunk(action: &str, profile: Profile) -> Result<Command> {
    let mut trunk = tools::for_site()?.command("trunk", [action, "--locked", "--skip-version-check"]);
    trunk.args((!profile.debug).then_some("--release"));
    // Its log must not mix with the benchmark's tables.
    trunk.stdout(std::io::stderr());
    // Trunk rejects the customary NO_COLOR=1, and wants "true".
    if std::env::var_os("NO_COLOR").is_some() {
        trunk.env("NO_COLOR", "true");
    }
    Ok(trunk)
}
