"""Adds the shared libraries and their licenses to the package directory of a wheel.

Usage: bundle_libraries.py PACKAGE_DIRECTORY

auditwheel does not serve: it omits libraries such as libX11, which a minimal Debian lacks.
"""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# glibc and the C++ runtime must be the process's own.
SYSTEM_LIBRARY_PATTERN = re.compile(r"lib(c|m|mvec|dl|rt|pthread|resolv|stdc\+\+|gcc_s)\.so\.")


def run_command(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def find_libraries(binary_paths: list[Path]) -> dict[str, Path]:
    """Returns the direct and indirect dependencies, by their sonames."""
    entries = re.findall(r"(\S+) => (.+) \(0x", run_command("ldd", *binary_paths))
    return {name: Path(path) for name, path in entries if not SYSTEM_LIBRARY_PATTERN.match(name)}


def get_private_name(soname: str) -> str:
    """Keeps the loader from confusing our copy with another package's, such as Open3D's TBB."""
    return f"librelievo-{soname.removeprefix('lib')}"


def patch_binary(path: Path, sonames: Collection[str], search_path: str, *flags: str) -> None:
    """Makes `path` load the private copies of `sonames` from `search_path`."""
    for soname in run_command("patchelf", "--print-needed", path).split():
        if soname in sonames:
            flags += ("--replace-needed", soname, get_private_name(soname))
    run_command("patchelf", *flags, "--set-rpath", search_path, path)


def bundle_libraries(libraries: dict[str, Path], binary_paths: list[Path], directory: Path) -> None:
    def copy_library(soname: str) -> None:
        path = shutil.copyfile(libraries[soname], directory / get_private_name(soname))
        patch_binary(path, libraries, "$ORIGIN", "--set-soname", path.name)

    directory.mkdir(exist_ok=True)
    with ThreadPoolExecutor() as executor:
        list(executor.map(copy_library, libraries))
    for path in binary_paths:
        patch_binary(path, libraries, f"$ORIGIN/{os.path.relpath(directory, path.parent)}")


def patch_openvino(libraries: dict[str, Path], directory: Path) -> None:
    """Renames only the core library, since the others are loaded by their file names."""
    for core_path in list(directory.glob("libopenvino.so.*")):
        for path in list(directory.glob("lib*")):
            flags = ("--set-soname", get_private_name(path.name))
            patch_binary(path, {*libraries, core_path.name}, "$ORIGIN:$ORIGIN/..", *flags)
        core_path.rename(directory / get_private_name(core_path.name))


def copy_licenses(libraries: dict[str, Path], directory: Path) -> None:
    """Copies Debian's notices for the libraries, and for the headers and data that are included."""
    owners = run_command("dpkg-query", "--search", *(f"*/{soname}" for soname in libraries))
    build_packages = (Path(__file__).parents[1] / "packages.txt").read_text()
    shutil.copytree("/usr/share/common-licenses", directory / "common-licenses", dirs_exist_ok=True)
    for package in {
        *re.findall(r"^[^:\s]+", owners, re.MULTILINE),
        *re.findall(r"^\S+-dev$", build_packages, re.MULTILINE),
        "libjs-three",
        "proj-data",
    }:
        if (path := Path("/usr/share/doc", package, "copyright")).exists():
            shutil.copyfile(path, directory / f"{package}.txt")


def main() -> None:
    package_directory = Path(sys.argv[1])
    binary_paths = [package_directory / "_core.abi3.so", package_directory / "bin/relievo"]
    libraries = find_libraries(binary_paths)
    bundle_libraries(libraries, binary_paths, package_directory / "lib")
    patch_openvino(libraries, package_directory / "lib/inference")
    copy_licenses(libraries, package_directory / "licenses")


if __name__ == "__main__":
    main()
