"""Checks of the mod's Java and build files that need no game."""

import json
import re
import shutil
import tomllib

import pytest

from machine import PROJECT

MOD = PROJECT / "mod"
MIXINS = "src/main/java/demoreel/fabric/mixin"
DECLARATIONS = "src/declarations/java/net/minecraft"
FAILED = 2  # As make reports it.

# Mappings of our own, in yarn's format, and declarations that agree with them.
MAPPINGS = """\
CLASS net/minecraft/class_1 net/minecraft/Animal
\tCOMMENT METHOD method_9 fly ()V
\tMETHOD method_1 follow (Lnet/minecraft/class_1$class_2;)V
\t\tARG 1 leader
\tCLASS class_2 Cow
\t\tFIELD field_1 spots I
\t\tMETHOD <init> (I)V
\tFIELD field_2 age J
"""
ANIMAL = """\
package net.minecraft;
public abstract class Animal implements AutoCloseable {
    public long age;
    public native void follow(Cow leader);
    public native void close();
    public static class Cow extends Animal {
        public int spots;
        public Cow(int spots) {}
        public native void follow(Cow leader);
    }
}
"""


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


@pytest.fixture
def copy(make, tmp_path):
    """A copy of the mod, already compiled."""
    ignored = shutil.ignore_patterns("run", ".gradle", "loom-cache", "libs")
    return shutil.copytree(MOD, tmp_path / "mod", ignore=ignored)


def test_junit(make):
    report = make("junit")
    found, passed = (re.search(rf"(\d+) tests {how}", report)[1] for how in ("found", "successful"))
    assert found == passed


def test_every_name_that_the_adapter_uses_has_been_verified(make):
    listed = re.findall(r"^net/", (MOD / "verified-names.txt").read_text(), re.MULTILINE)
    assert make("names") == f"{len(listed)} names, 0 faults\n"


def test_a_new_name_and_each_kind_of_wrong_mixin_are_caught(make, copy):
    edit(copy / DECLARATIONS / "client/Mouse.java", "double x;", "double x, z;")
    mouse = copy / MIXINS / "MouseMixin.java"
    edit(mouse, "onMouseScroll(JDD)V", "onMouseWheel(JDD)V")
    edit(mouse, "private double y", "private float y")
    edit(mouse, "int modifiers, ", "")
    edit(mouse, '"getX()D", at = @At("HEAD")', '"getX()D", at = @At("INVOKE")')
    edit(mouse, '"getY()D", at = @At("HEAD"), cancellable = true', '"getY()D", at = @At("HEAD")')
    edit(copy / MIXINS / "InputUtilMixin.java", "private static", "private")
    edit(copy / MIXINS / "KeyBindingAccess.java", '"timesPressed"', '"clicks"')
    edit(copy / MIXINS / "HandledScreenAccess.java", '"getSlotAt"', '"slotAt"')
    report = make("names", folder=copy, status=FAILED)
    faults = [
        "Mouse z D has not been verified",
        "needs onMouseWheel(JDD)V, which net/minecraft/client/Mouse does not declare",
        "needs y F,",
        "hooks onMouseButton(JIII)V with (JIILorg",
        "hooks getX()D at INVOKE",
        "cancels getY()D, but is not cancellable",
        "needs isKeyPressed(JI)Z,",
        "needs clicks I,",
        "needs slotAt(DD)",
    ]
    assert [fault for fault in faults if fault not in report] == []
    assert report.endswith(f" {len(faults)} faults\n")


def test_only_names_that_are_all_in_the_mappings_are_listed(make, copy, tmp_path):
    for part, file, text in (
        ("main", "Nothing.java", "class Nothing {}"),
        ("declarations", "Animal.java", ANIMAL),
    ):
        shutil.rmtree(source := copy / "src" / part / "java")
        source.mkdir()
        (source / file).write_text(text)
    (mapping := tmp_path / "yarn/mappings/Animal.mapping").parent.mkdir(parents=True)
    mapping.write_text(MAPPINGS)
    check, listed = ("names", f"YARN={tmp_path / 'yarn'}"), copy / "verified-names.txt"
    assert make(*check, folder=copy) == "8 names, 0 faults\n"
    assert "net/minecraft/Animal$Cow spots I\n" in (before := listed.read_text())

    edit(source / file, "public long age;", "public int age, spots; native void fly();")
    assert make(*check, folder=copy, status=FAILED).splitlines()[:-1] == [
        f"net/minecraft/Animal {member} is not in the mappings"
        for member in ("age I", "spots I", "fly ()V")
    ]
    assert listed.read_text() == before


def test_the_manifests_name_what_there_is():
    resources = MOD / "src/main/resources"
    manifest = json.loads((resources / "fabric.mod.json").read_text())
    (entry,), (listing,) = manifest["entrypoints"]["client"], manifest["mixins"]
    source = (MOD / "src/main/java" / f"{entry.replace('.', '/')}.java").read_text()
    assert "implements ClientModInitializer" in source
    assert f'versionOf("{manifest["id"]}")' in source

    mixins = json.loads((resources / listing).read_text())
    folder = MOD / "src/main/java" / mixins["package"].replace(".", "/")
    assert mixins["client"] == sorted(file.stem for file in folder.iterdir())

    version = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]["version"]
    assert f'\nversion = "{version}"\n' in (MOD / "build.gradle").read_text()


def test_the_build_the_manifest_and_the_readme_agree_on_versions():
    build, readme = (MOD / "build.gradle").read_text(), (MOD / "README.md").read_text()
    built = dict(re.findall(r'"[\w.]+:(minecraft|yarn|fabric-loader):([^:"]+)', build))
    needed = json.loads((MOD / "src/main/resources/fabric.mod.json").read_text())["depends"]
    game, loader = built["minecraft"], built["fabric-loader"]
    java = re.search(r"options.release = (\d+)", build)[1]
    assert game in needed["minecraft"]
    assert built["yarn"].startswith(f"{game}+")
    assert (needed["fabricloader"], needed["java"]) == (f">={loader}", f">={java}")

    loom = re.search(r'loom-remap" version "(.*)"', build)[1]
    stated = [f"Edition {game}", f"Loader {loader}", f"JDK {java}", f"Loom {loom}", built["yarn"]]
    assert [version for version in stated if version not in readme] == []
