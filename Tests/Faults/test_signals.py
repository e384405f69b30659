"""Signals that ask a command to stop, at the moments when one is easiest to lose, and those in a bisect's script."""

import json
import os
import select
import signal
import subprocess
import unittest
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from served import TOOL, Served


class SignalTests(unittest.TestCase):
    def setUp(self):
        # Under nohup, the tool would inherit that and ignore SIGHUP.
        self.addCleanup(signal.signal, signal.SIGHUP, signal.signal(signal.SIGHUP, signal.SIG_DFL))
        self.served = Served()
        self.addCleanup(self.served.close)
        creation = {"operationType": "create", "record": {"recordType": "Note", "recordName": "n"}}
        self.served.run("modify", "Z", input=json.dumps({"operations": [creation]}))

    def start(self, command):
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def bisect(self, script):
        return [TOOL, "bisect", self.served.store, "Z", "--run", script]

    def finish(self, script):
        return subprocess.run(self.bisect(script), capture_output=True, text=True, timeout=60)

    def finish_script_file(self, *lines):
        """Returns the standard error. The script gets the tool's process ID, and is not the first of its group."""
        script = Path(self.served.directory, "script")
        script.write_text("\n".join(lines))
        return self.finish(f"sh {script} $PPID; true").stderr

    def test_a_server_that_has_only_just_started_stops(self):
        for attempt in range(200):
            server = self.start([TOOL, "serve", self.served.store, "--port", "0"])
            self.assertIn("listening on", server.stdout.readline())
            server.send_signal([signal.SIGTERM, signal.SIGINT][attempt % 2])
            server.communicate(timeout=60)
            self.assertEqual(server.returncode, 0)

    def test_a_signal_ends_a_child_that_has_only_just_started(self):
        names = ["TERM", "INT", "HUP"] * 20
        # Several at once, since each waits until the system has reaped its orphan.
        with ThreadPoolExecutor(20) as pool:
            runs = pool.map(self.finish, [f"kill -{name} $PPID; sleep 100; true" for name in names])
        for name, done in zip(names, runs, strict=True):
            self.assertIn(f"stopped by signal {signal.Signals['SIG' + name].value}", done.stderr)

    def test_a_signal_does_not_wait_for_a_command_in_another_group(self):
        gate = Path(self.served.directory, "gate")
        script = f"timeout 100 sh -c 'kill -TERM $0; until test -e {gate}; do sleep 0.1; done' $PPID; true"
        process = self.start(self.bisect(script))
        try:
            self.assertEqual(process.wait(timeout=60), 1)
        finally:
            gate.touch()
        self.assertIn("stopped by signal 15", process.communicate(timeout=60)[1])

    def test_a_signal_is_not_lost_when_the_child_ends_by_itself(self):
        def outcome(_):
            done = self.finish('kill -TERM $PPID; test "$ZONELOG_SEQUENCE" = 0')
            return done.returncode, done.stdout, done.stderr

        # Only on a busy machine can the child end before the signal's handler has had its turn.
        with ThreadPoolExecutor(8) as pool:
            outcomes = Counter(pool.map(outcome, range(200)))
        stopped = "zonelog: serviceUnavailable: The work was stopped by signal 15. Run it again.\n"
        self.assertEqual(outcomes, {(1, "", stopped): 200})

    def test_a_stopped_script_cleans_up_once_before_the_search_ends(self):
        # Its steps are short, since a shell runs a trap only between commands.
        errors = self.finish_script_file(
            'trap "echo Cleaning.; sleep 0.1; echo Clean.; exit" TERM',
            "steps=$(seq 1000); kill -INT $1; kill -TERM $1",
            "for step in $steps; do sleep 0.1; done",
        )
        self.assertRegex(errors, r"Cleaning\.\nClean\.\n.*stopped by signal 2")
        self.assertEqual(errors.count("Cleaning."), 1)

    def test_a_paused_command_is_woken_to_clean_up(self):
        interrupt = "until grep -q stopped /proc/$$/status; do sleep 0.01; done; kill -INT $PPID"
        done = self.finish(f'({interrupt}) & trap "echo Clean.; exit" TERM; kill -STOP $$; sleep 100')
        self.assertRegex(done.stderr, r"Clean\.\n.*stopped by signal 2")

    def test_a_script_that_will_not_stop_is_killed(self):
        errors = self.finish_script_file("trap '' TERM", "kill -INT $1", "sleep 30", "echo Survived.")
        self.assertIn("stopped by signal 2", errors)
        self.assertNotIn("Survived.", errors)

    def test_a_command_that_touches_the_terminal_is_not_paused(self):
        keyboard, terminal = os.openpty()
        self.addCleanup(os.close, keyboard)
        self.addCleanup(os.close, terminal)
        script = 'read line; head -1; stty tostop; /bin/echo Hello >/dev/tty; test "$ZONELOG_SEQUENCE" = 0'
        command = ["setsid", "--ctty", *self.bisect(script)]
        done = subprocess.run(command, stdin=terminal, capture_output=True, text=True, timeout=60)
        self.assertIn("It first fails after the commit of events 1 to 1", done.stdout)
        self.assertTrue(select.select([keyboard], [], [], 60)[0], done.stderr)
        self.assertIn(b"Hello", os.read(keyboard, 100))

    def test_a_command_can_kill_its_own_job_and_wait_for_it(self):
        done = self.finish('sleep 20 & kill $!; wait $!; echo "Its status is $?."')
        self.assertIn(f"Its status is {128 + signal.SIGTERM}.", done.stderr)

    def test_a_pipeline_ends_as_it_does_in_a_shell(self):
        done = self.finish('{ yes; echo "Its status is $?." >&2; } | true')
        self.assertIn(f"Its status is {128 + signal.SIGPIPE}.", done.stderr)

    def test_a_command_has_only_the_standard_files_open(self):
        self.assertRegex(self.finish("ls /proc/$$/fd; false").stderr, r"\A0\n1\n2\nAfter event")

    def test_a_command_that_pauses_is_waited_for(self):
        resume = "until grep -q stopped /proc/$$/status; do sleep 0.01; done; sleep 0.1; kill -CONT $$"
        done = self.finish(f'({resume}) & kill -STOP $$; test "$ZONELOG_SEQUENCE" = 0')
        self.assertIn("It first fails after the commit of events 1 to 1", done.stdout)

    def test_nohup_keeps_a_command_running(self):
        process = self.start(["nohup", *self.bisect('kill -HUP $PPID; sleep 0.2; test "$ZONELOG_SEQUENCE" = 0')])
        output, errors = process.communicate(timeout=60)
        self.assertEqual(process.returncode, 0, errors)
        self.assertIn("It first fails after the commit of events 1 to 1", output)
