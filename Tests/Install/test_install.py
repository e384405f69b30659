"""What `make install` and `make package` leave, used as their users would. It needs both to have been built."""

import json
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def run(*command):
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)


class InstallTests(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.scratch = Path(cls.enterClassContext(tempfile.TemporaryDirectory(prefix="zonelog-")))
        cls.prefix = cls.scratch / "a prefix"
        subprocess.run(["make", "--silent", "install", f"PREFIX={cls.prefix}"], cwd=ROOT, check=True)

    def output(self, *command):
        done = run(*command)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done.stdout

    def test_the_manual_has_every_command_and_option(self):
        tool = self.prefix / "bin/zonelog"
        source = self.prefix / "share/man/man1/zonelog.1"
        page = self.output("groff", "-ww", "-man", "-Tutf8", "-P-cbou", "-rLL=500n", source)
        commands = re.findall(r"^  ([a-z]+) ", self.output(tool, "--help"), re.MULTILINE)
        self.assertIn("revert", commands)
        for command in commands:
            self.assertIn(f"zonelog {command}", page)
            for line in re.findall(r"^  (?:--\S+|zonelog .*)", self.output(tool, command, "--help"), re.MULTILINE):
                self.assertIn(line.strip(), page)

    def test_each_shell_completes_commands_and_options(self):
        bash = 'source "$0"; COMP_WORDS=(zonelog "$@"); COMP_CWORD=$#; _zonelog; printf "%s\\n" "${COMPREPLY[@]}"'
        # Its completion system needs a terminal, so this stands in for the function that offers the choices.
        zsh = """_describe() { print -l -- ${(M)${${(P)2}%%:*}:#$PREFIX*} }
            words=(zonelog "$@") CURRENT=$(($# + 1)) PREFIX=$@[-1]; source "$0"
            """
        fish = 'source $argv[1]; complete -C "zonelog $argv[2..]" | cut -f 1'
        for shell, script, file in [
            ("bash", bash, "bash-completion/completions/zonelog"),
            ("zsh", zsh, "zsh/site-functions/_zonelog"),
            ("fish", fish, "fish/vendor_completions.d/zonelog.fish"),
        ]:
            for words, choices in [(["rev"], ["revert"]), (["revert", "--by"], ["--by-device", "--by-user"])]:
                found = self.output(shell, "-c", script, self.prefix / "share" / file, *words)
                self.assertEqual(sorted(found.split()), choices, shell)

    def test_the_package_runs_without_the_toolchain(self):
        (package,) = ROOT.glob(".build/package/*.deb")
        self.assertIn("liblmdb0", self.output("dpkg-deb", "--field", package, "Depends"))
        self.output("dpkg-deb", "--extract", package, self.scratch / "unpacked")
        if run("unshare", "--mount", "true").returncode != 0:
            self.skipTest("Hiding the toolchain needs root.")
        runtime = json.loads(self.output("swiftc", "-print-target-info"))["paths"]["runtimeResourcePath"]

        def hidden(*command):
            return ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', runtime, *command]

        self.assertIn("libswift", run(*hidden(self.prefix / "bin/zonelog", "--version")).stderr)
        tool, store = self.scratch / "unpacked/usr/bin/zonelog", self.scratch / "store"
        self.assertEqual(run(*hidden(tool, "demo", store, "--events", "2000")).returncode, 0)
        self.output(*hidden(tool, "verify", store))

    def test_a_broken_link_fails_the_docs(self):
        page = self.scratch / "page.md"
        for link, status in [("#it-is-here", 0), ("page.md#elsewhere", 1), ("missing.md", 1)]:
            page.write_text(f"# It is `here`\n\n[A link]({link})\n")
            self.assertEqual(run(ROOT / ".ci/docs", page).returncode, status, link)
