//! One step past a runner: the package script, module, recipe or package copy that it would run.
//!
//! Only files that exist are named. The reader records the absent ones, so one that appears is noticed.

mod arguments;
mod builds;
mod node;
mod package_copy;
mod packages;
mod perl;
mod python;
mod recipes;
mod settings;
mod step;

use mcpgate_config::Reader;

use self::step::Step;
pub(crate) use self::{
    arguments::is_managers_value_flag,
    package_copy::IN_PLACE_OF_PUBLISHED,
    packages::{fetched_packages, possible_packages},
    python::python_module,
    settings::is_settings_pin,
};
use crate::{
    named::{Named, SimpleCommand},
    programs::program_name,
};

/// What the program of `command` takes from the project without the command line naming it.
pub(crate) fn follow(command: &SimpleCommand<'_>, reader: &mut Reader) -> Named {
    let Some((program, arguments)) = command.words.split_first() else {
        return Named::default();
    };
    let program = program_name(program);
    let mut step = Step::new(program, command, reader);
    match program {
        "npm" | "pnpm" | "yarn" | "bun" => node::follow_manager(&mut step, arguments),
        "npx" | "pnpx" | "bunx" => node::follow_package_runner(&mut step, arguments),
        "node" | "nodejs" | "tsx" | "ts-node" => node::follow_interpreter(&mut step, arguments),
        "deno" => node::follow_deno(&mut step, arguments),
        "python" | "pypy" => python::follow_interpreter(&mut step, arguments),
        "uv" | "uvx" | "pipx" | "poetry" | "pipenv" | "pdm" | "hatch" | "rye" => {
            python::follow_manager(&mut step, arguments);
        }
        "perl" => perl::follow_interpreter(&mut step, arguments),
        "make" | "gmake" => recipes::follow_make(&mut step, arguments),
        "just" => recipes::follow_just(&mut step, arguments),
        "cargo" => builds::follow_cargo(&mut step, arguments),
        "go" => builds::follow_go(&mut step, arguments),
        "dotnet" => builds::follow_dotnet(&mut step, arguments),
        _ => {
            python::follow_application_server(&mut step, program, arguments);
            builds::follow_other(&mut step, arguments);
        }
    }
    step.finish()
}
