//! The `under` matcher, on a real tree of folders and symlinks.
#![expect(clippy::unwrap_used, reason = "only tests call these")]

use std::{
    cell::Cell,
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use mcpgate_broker::Place;
use proptest::{
    prelude::*,
    sample::select,
    test_runner::{RngSeed, TestRunner},
};
use serde_json::json;

use crate::matchers::{
    Matched::{self, Both, Neither, OnlyRestrictions},
    matched_at,
};

struct Tree {
    project: PathBuf,
    place: Place,
    _folder: tempfile::TempDir,
}

impl Tree {
    /// The project is so deep that no path of the tests climbs out of the temporary folder.
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = folder
            .path()
            .canonicalize()
            .unwrap()
            .join("1/2/3/4/5/6/7/8");
        let project = home.join("project");
        for path in ["src/a/b", "out/a", "src2"] {
            fs::create_dir_all(project.join(path)).unwrap();
        }
        for (link, target) in [
            ("src/leaves", "../out/a"),
            ("src/deep", "a/b"),
            ("src/dangles", "../out/new"),
            ("src/loops", "loops"),
            ("out/enters", "../src/a"),
            ("escapes", ".."),
            ("all", "."),
            ("hooks", ".git/hooks"),
        ] {
            symlink(target, project.join(link)).unwrap();
        }
        symlink(project.join("out"), project.join("src/a/absolute")).unwrap();
        let mut place = Place::default();
        place.home = Some(home);
        place.project = Some(project.clone());
        place.read_link = Some(|path| Ok(fs::read_link(path).ok()));
        Self {
            project,
            place,
            _folder: folder,
        }
    }

    fn matched(&self, folder: &str, path: &str) -> Matched {
        let path = path.replace('@', self.project.to_str().unwrap());
        matched_at(
            &self.place,
            &format!("path = {{ under = '{folder}' }}"),
            &json!({"path": path}).to_string(),
        )
    }
}

#[test]
fn under_holds_only_where_every_reading_of_a_path_is_inside() {
    let tree = Tree::new();
    for (path, expected) in [
        ("@/src", Both),
        ("@//src/./a/../new/folder/file", Both),
        ("@/src/deep/file", Both),
        ("@/out/enters/file", Both),
        ("@/src2/file", Neither),
        ("@/src/../out/file", Neither),
        ("@/src/leaves/file", Neither),
        ("@/src/new/../leaves/file", Neither),
        ("@/src/dangles/file", Neither),
        ("@/src/dangles", OnlyRestrictions),
        ("@/out/enters", OnlyRestrictions),
        ("@/src/leaves/../file", OnlyRestrictions),
        ("@/src/deep/../../file", OnlyRestrictions),
        ("@/src/loops/file", OnlyRestrictions),
        ("@/SRC/file", OnlyRestrictions),
        ("@/src/.. ", OnlyRestrictions),
        ("@/src/..\\file", OnlyRestrictions),
        ("@/src/a\0", OnlyRestrictions),
        ("/proc/self/cwd/file", OnlyRestrictions),
        ("file://@/src/file", OnlyRestrictions),
        ("~/project/src/file", OnlyRestrictions),
        ("src/file", OnlyRestrictions),
        ("", OnlyRestrictions),
    ] {
        for folder in ["./src", "~/project/src/"] {
            assert_eq!(tree.matched(folder, path), expected, "{folder} {path:?}");
        }
    }
}

#[test]
fn a_repositorys_link_cannot_widen_the_folder_of_an_allow() {
    let tree = Tree::new();
    assert_eq!(tree.matched("./escapes", "@/../file"), OnlyRestrictions);
    assert_eq!(tree.matched("./all", "@/.mcp.json"), OnlyRestrictions);
    assert_eq!(
        tree.matched("./hooks", "@/hooks/pre-commit"),
        OnlyRestrictions
    );
    assert_eq!(tree.matched("./.git/hooks", "@/.git/hooks/a"), Both);
    symlink("project", tree.project.with_file_name("alias")).unwrap();
    assert_eq!(
        tree.matched("~/alias/escapes", "@/../file"),
        OnlyRestrictions
    );
    assert_eq!(tree.matched("~/alias/all", "@/file"), OnlyRestrictions);
    assert_eq!(tree.matched("~/alias/src", "@/src/file"), Both);
    assert_eq!(tree.matched("./..", "@/../file"), Both);
    assert_eq!(tree.matched("./out/enters", "@/src/a/file"), Both);
    assert_eq!(tree.matched(".", "@/file"), Both);
    assert_eq!(tree.matched("/", "@/file"), Both);
}

/// Writes a file as a server would, and gives the place where the kernel put it.
fn write_and_locate(path: &Path) -> Option<PathBuf> {
    _ = fs::create_dir_all(path.parent()?);
    _ = fs::write(path, "");
    path.canonicalize().ok()
}

#[test]
fn under_never_accepts_a_path_that_resolves_outside() {
    let names = [
        "..", "..", ".", "", "src", "out", "a", "new", "leaves", "deep", "dangles", "loops",
        "enters", "absolute",
    ];
    let paths = (
        select(vec!["src", "src", "out"]),
        prop::collection::vec(select(names.to_vec()), 1..6),
    );
    let config = ProptestConfig {
        cases: 400,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    };
    let accepted = Cell::new(0);
    let outside = Cell::new(0);
    let checked = TestRunner::new(config).run(&paths, |(start, names)| {
        let tree = Tree::new();
        let path = format!("{start}/{}", names.join("/"));
        let found = tree.matched("./src", &format!("@/{path}"));
        if let Some(real) = write_and_locate(&tree.project.join(&path)) {
            let is_inside = real.starts_with(tree.project.join("src"));
            let expected = if is_inside { Both } else { Neither };
            prop_assert!(
                [expected, OnlyRestrictions].contains(&found),
                "{path} is {real:?}"
            );
            accepted.set(accepted.get() + u32::from(found == Both));
            outside.set(outside.get() + u32::from(!is_inside));
        }
        Ok(())
    });
    checked.unwrap();
    assert!(
        accepted.get() > 50 && outside.get() > 50,
        "{accepted:?} {outside:?}"
    );
}

#[test]
fn a_path_is_judged_the_same_alone_as_after_others() {
    let names = [
        "..", ".", "", "src", "src2", "SRC", "out", "a", "new", "leaves", "deep", "dangles",
        "loops", "enters", "absolute",
    ];
    let path = (
        select(vec!["src", "src", "src2", "out"]),
        prop::collection::vec(select(names.to_vec()), 0..4),
    );
    let config = ProptestConfig {
        cases: 400,
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        ..Default::default()
    };
    let tree = Tree::new();
    let args = "path = { under = './src' }";
    let checked = TestRunner::new(config).run(&prop::collection::vec(path, 1..4), |paths| {
        let project = tree.project.display();
        let paths: Vec<_> = paths
            .iter()
            .map(|(start, names)| format!("{project}/{start}/{}", names.join("/")))
            .collect();
        let alone: Vec<_> = paths
            .iter()
            .map(|path| tree.matched("./src", path))
            .collect();
        let expected = if alone.iter().all(|found| *found == Both) {
            Both
        } else if alone.iter().all(|found| *found == Neither) {
            Neither
        } else {
            OnlyRestrictions
        };
        let arguments = json!({"path": paths}).to_string();
        let found = matched_at(&tree.place, args, &arguments);
        prop_assert_eq!(found, expected, "{}", arguments);
        Ok(())
    });
    checked.unwrap();
}
