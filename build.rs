use std::error::Error;
use std::path::{Path, PathBuf};

fn main() -> Result<(), Box<dyn Error>> {
    // `include_dir!` does not notice added or removed files by itself.
    for folder in ["easyconfigs", "easyblocks", "sources", "src/easybuild/driver"] {
        println!("cargo::rerun-if-changed={folder}");
    }
    // The binary is also the compiler wrapper. Relocating it at every start would be a third of a wrapper's time.
    println!("cargo::rustc-link-arg-bins=-no-pie");

    let out = PathBuf::from(std::env::var("OUT_DIR")?);
    if out.join("easyblocks").exists() {
        std::fs::remove_dir_all(out.join("easyblocks"))?;
    }
    compile_lua(Path::new("easyblocks"), &out, &mlua::Lua::new())
}

/// Compiling the easyblocks at every start would be a tenth of a dry run's time.
fn compile_lua(folder: &Path, out: &Path, lua: &mlua::Lua) -> Result<(), Box<dyn Error>> {
    std::fs::create_dir_all(out.join(folder))?;
    for entry in std::fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            compile_lua(&path, out, lua)?;
        } else if path.extension().is_some_and(|ending| ending == "lua") {
            let chunk = lua.load(std::fs::read(&path)?).set_name(format!("@{}", path.display()));
            let function = chunk.into_function().map_err(|cause| cause.to_string())?;
            std::fs::write(out.join(&path), function.dump(false))?;
            std::fs::write(out.join(&path).with_added_extension("stripped"), function.dump(true))?;
        }
    }
    Ok(())
}
