//! Installs the tools that a task lacks. Each function gives a search path on which its tools are found.
//!
//! A tool that the user has is always preferred. Ours go to one cache folder, and only Debian's packages
//! and rustup's components go elsewhere.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};

use crate::process::{SearchPath, ask, root, run, say};

pub const WASM_TARGET: &str = "wasm32-unknown-unknown";
const CONDA_RUST: [&str; 2] = ["rust=1.96.0", "rust-std-wasm32-unknown-unknown=1.96.0"];
const CONDA_TRUNK: [&str; 2] = ["trunk=0.21", "binaryen=121"];
const OLDEST_NODE: u32 = 20;

/// All that `trunk build` calls.
pub fn for_site() -> Result<SearchPath> {
    with_wasm_bindgen(with_npm_packages(with_trunk(with_wasm_target()?)?)?)
}

pub fn with_wasm_target() -> Result<SearchPath> {
    let system = SearchPath::system();
    let prefix = cache()?.join("rust");
    let mut conda = system.clone();
    conda.prepend(prefix.join("bin"));
    if let Some(path) = [&system, &conda].into_iter().find(|path| has_wasm_target(path)) {
        return Ok(path.clone());
    }
    if system.find("rustup").is_some() {
        say("this Rust cannot build wasm yet: asking rustup for the target");
        if run(&mut system.command("rustup", ["target", "add", WASM_TARGET])).is_ok()
            && has_wasm_target(&system)
        {
            return Ok(system);
        }
    }
    ensure!(
        system.find("micromamba").is_some(),
        "this Rust lacks the {WASM_TARGET} target, and rustup did not supply it. Add the target \
         (`rustup target add {WASM_TARGET}`), or put micromamba on PATH to get a toolchain from conda-forge"
    );
    say("rustup did not supply the wasm target: taking a toolchain from conda-forge");
    create_conda_environment(&prefix, &[CONDA_RUST, CONDA_TRUNK].concat())?;
    Ok(conda)
}

fn has_wasm_target(path: &SearchPath) -> bool {
    ask(&mut path.command("rustc", ["--print", "target-libdir", "--target", WASM_TARGET]))
        .is_some_and(|folder| Path::new(&folder).is_dir())
}

/// Trunk itself downloads wasm-opt where none is on the path, but not the rest of Binaryen.
fn with_trunk(mut path: SearchPath) -> Result<SearchPath> {
    let is_all_there = |path: &SearchPath| {
        path.find("trunk").is_some()
            && (path.find("wasm-split").is_some() || path.find("micromamba").is_none())
    };
    if is_all_there(&path) {
        return Ok(path);
    }
    let prefix = cache()?.join("trunk");
    path.prepend(prefix.join("bin"));
    if is_all_there(&path) {
        return Ok(path);
    }
    if path.find("micromamba").is_some() {
        say("Trunk or Binaryen is missing: taking both from conda-forge");
        create_conda_environment(&prefix, &CONDA_TRUNK)?;
    } else {
        say("trunk is missing: building it, once, which takes some minutes");
        run(path.command("cargo", ["install", "--locked", "trunk@^0.21", "--root"]).arg(&prefix))?;
    }
    Ok(path)
}

/// The program must be of the very version of the library that the page is built with.
fn with_wasm_bindgen(mut path: SearchPath) -> Result<SearchPath> {
    let lock = fs::read_to_string(root().join("Cargo.lock"))?;
    let mut entry = lock.lines().skip_while(|line| *line != "name = \"wasm-bindgen\"");
    let version = entry.nth(1).and_then(|line| line.split('"').nth(1));
    let version = version.context("Cargo.lock has no wasm-bindgen")?;
    let prefix = cache()?.join(format!("wasm-bindgen-{version}"));
    path.prepend(prefix.join("bin"));
    let found = ask(&mut path.command("wasm-bindgen", ["--version"]));
    if found.is_none_or(|found| found.split(' ').nth(1) != Some(version)) {
        say(&format!("wasm-bindgen {version} is missing: building it, once"));
        let install = "install --locked --force --debug --path xtask/bindgen --features tool --root";
        run(SearchPath::system().command("cargo", install.split(' ')).arg(&prefix))?;
    }
    Ok(path)
}

pub fn with_npm_packages(path: SearchPath) -> Result<SearchPath> {
    let path = with_node(path)?;
    let lock = fs::read(root().join("package-lock.json"))?;
    let installed_from = root().join("node_modules/.installed-from-lock");
    if fs::read(&installed_from).ok().as_ref() != Some(&lock) {
        say("installing the npm packages into node_modules/");
        run(&mut path.command("npm", ["ci"]))?;
        fs::write(installed_from, lock)?;
    }
    Ok(path)
}

fn with_node(mut path: SearchPath) -> Result<SearchPath> {
    if has_node(&path) {
        return Ok(path);
    }
    let prefix = cache()?.join("node");
    path.prepend(prefix.join("bin"));
    if !has_node(&path) {
        ensure!(
            path.find("micromamba").is_some(),
            "the page's editor is built with Node.js {OLDEST_NODE} or later, and npm: install them and try again"
        );
        say(&format!("Node.js {OLDEST_NODE} or later is missing: taking it from conda-forge"));
        create_conda_environment(&prefix, &[&format!("nodejs>={OLDEST_NODE}")])?;
    }
    Ok(path)
}

fn has_node(path: &SearchPath) -> bool {
    let version = ask(&mut path.command("node", ["--version"])).unwrap_or_default();
    let major = version.trim_start_matches('v').split('.').next().and_then(|major| major.parse::<u32>().ok());
    major >= Some(OLDEST_NODE) && path.find("npm").is_some()
}

pub fn with_linters() -> Result<SearchPath> {
    let path = SearchPath::system();
    for (subcommand, component) in [("fmt", "rustfmt"), ("clippy", "clippy")] {
        if ask(&mut path.command("cargo", [subcommand, "--version"])).is_none() {
            run(&mut path.command("rustup", ["component", "add", component]))
                .with_context(|| format!("{component} is missing: install it for your Rust toolchain"))?;
        }
    }
    Ok(path)
}

/// The outsiders that tests, benchmarks and the instruction table's generator compare with.
pub fn with_llvm() -> Result<SearchPath> {
    let path = SearchPath::system();
    let has_headers = ask(&mut path.command("llvm-config-22", ["--includedir"]))
        .is_some_and(|folder| Path::new(&folder).join("llvm/IR").is_dir());
    let packages = [
        ("llvm-22", path.find("llc-22").is_some()),
        ("llvm-22-dev", has_headers),
        ("clang-22", path.find("clang-22").is_some()),
    ];
    let missing: Vec<_> = packages.iter().filter(|(_, present)| !present).map(|(name, _)| *name).collect();
    install_debian_packages(&missing)
        .context("LLVM 22 must be on PATH under Debian's names, such as llc-22 and clang-22")?;
    Ok(path)
}

pub fn with_both_llvms() -> Result<SearchPath> {
    let path = with_llvm()?;
    crate::llvm24::install()?;
    Ok(path)
}

pub fn with_pip() -> Result<SearchPath> {
    let path = SearchPath::system();
    if ask(&mut path.command("python3", ["-m", "pip", "--version"])).is_none() {
        install_debian_packages(&["python3-pip"]).context("`python3` with pip must be on PATH")?;
    }
    Ok(path)
}

/// GNU's, which tells a program's peak memory.
pub fn with_time(path: SearchPath) -> Result<SearchPath> {
    if path.find("time").is_none() {
        install_debian_packages(&["time"]).context("GNU `time` must be on PATH")?;
    }
    Ok(path)
}

pub fn with_chromium() -> Result<SearchPath> {
    let path = SearchPath::system();
    if env::var_os("CHROMIUM").is_none() && path.find("chromium").is_none() {
        install_debian_packages(&["chromium"])
            .context("`chromium` must be on PATH, or the variable CHROMIUM must hold a browser's path")?;
    }
    Ok(path)
}

/// Chromium for every test, and Firefox and WebKit, each with its WebDriver, for the main paths.
pub fn with_browsers() -> Result<SearchPath> {
    let mut path = with_chromium()?;
    let packages = [
        ("firefox-esr", path.find("firefox-esr").or(path.find("firefox")).is_some()),
        ("webkit2gtk-driver", path.find("WebKitWebDriver").is_some()),
        // WebKitGTK has no headless mode.
        ("xvfb", path.find("Xvfb").is_some()),
    ];
    let missing: Vec<_> = packages.iter().filter(|(_, present)| !present).map(|(name, _)| *name).collect();
    install_debian_packages(&missing).context("`firefox`, `WebKitWebDriver` and `Xvfb` must be on PATH")?;
    let prefix = cache()?.join("geckodriver");
    path.prepend(prefix.join("bin"));
    if path.find("geckodriver").is_none() {
        if path.find("micromamba").is_some() {
            say("geckodriver is missing: taking it from conda-forge");
            create_conda_environment(&prefix, &["geckodriver"])?;
        } else {
            say("geckodriver is missing: building it, once");
            run(path
                .command("cargo", ["install", "--locked", "--debug", "geckodriver", "--root"])
                .arg(&prefix))?;
        }
    }
    Ok(path)
}

fn install_debian_packages(packages: &[&str]) -> Result<()> {
    if packages.is_empty() {
        return Ok(());
    }
    let (path, names) = (SearchPath::system(), packages.join(" "));
    ensure!(path.find("apt-get").is_some(), "this system has no apt-get to install {names} with");
    if ask(&mut path.command("id", ["-u"])).as_deref() != Some("0") {
        bail!("only root can install system packages: run `sudo apt-get install {names}` and try again");
    }
    say(&format!("missing, and installed with apt-get: {names}"));
    run(&mut path.command("apt-get", ["update", "-q"]))?;
    run(path
        .command("apt-get", ["install", "-q", "-y", "--no-install-recommends"])
        .args(packages)
        .env("DEBIAN_FRONTEND", "noninteractive"))
}

fn create_conda_environment(prefix: &Path, packages: &[&str]) -> Result<()> {
    // What an interrupted run left would stop micromamba.
    if prefix.exists() {
        fs::remove_dir_all(prefix).with_context(|| format!("cannot clear {}", prefix.display()))?;
    }
    let create = ["create", "--yes", "--quiet", "--channel", "conda-forge", "--prefix"];
    run(SearchPath::system().command("micromamba", create).arg(prefix).args(packages))
}

fn cache() -> Result<PathBuf> {
    wavefence_testkit::cache().context("neither XDG_CACHE_HOME nor HOME is set")
}
