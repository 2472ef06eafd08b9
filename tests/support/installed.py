"""Settle as `cmake --install` leaves it."""

import subprocess

from .process import BUILD, environment


def output(*command, env=None, **options):
    """Runs a command that must succeed, and returns its standard output."""
    done = subprocess.run([str(part) for part in command], env=environment(env), text=True,
                          capture_output=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(prefix, destdir=None, build=BUILD):
    output("cmake", "--install", build, "--prefix", prefix, env={"DESTDIR": destdir})


def cmake_setting(name):
    """A value from the cache of the build under test."""
    lines = (BUILD / "CMakeCache.txt").read_text().splitlines()
    return next(line.partition("=")[2] for line in lines if line.startswith(f"{name}:"))


def compile_against(prefix, source, program):
    """Builds a C program with the flags that the installed pkg-config file gives."""
    [description] = prefix.glob("**/pkgconfig/settle.pc")
    flags = output("pkg-config", "--cflags", "--libs", "settle",
                   env={"PKG_CONFIG_PATH": description.parent}).split()
    if cmake_setting("SETTLE_SANITIZE") == "ON":
        flags.append("-fsanitize=address,undefined")
    output(cmake_setting("CMAKE_C_COMPILER"), "-std=c99", "-Wall", "-Wextra", "-Werror", source,
           "-o", program, *flags, f"-Wl,-rpath,{description.parents[1]}")
