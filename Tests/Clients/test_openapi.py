"""Holds /openapi.json against the server with schemathesis: first on good requests, and then on generated ones."""

import os
import random

import hypothesis
import jsonschema_rs
import schemathesis
from hypothesis import strategies
from schemathesis import GenerationMode
from schemathesis.core import NOT_SET
from schemathesis.specs.openapi import checks

from loopback import PATIENCE, LoopbackTest
from openapi_tour import PACKED, RULES, tour
from test_sign_in import AUDIENCE, ISSUER, key_set, public, token

SEED = int(os.environ.get("ZONELOG_SEED", 1))
EXAMPLES = int(os.environ.get("ZONELOG_EXAMPLES", 15))
CHECKS = [
    schemathesis.checks.not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]
ODD = [None, True, 0, -1, 0.5, 2**63 - 1, -(2**63), 2**64, 1e308, "", "\0", "é" * 300, [], [[]], {}]
schemathesis.serializer.alias(PACKED, "application/json")


def tightened(node, known):
    """The document allows further keys, for later releases. This copy does not, and suggests `known` values."""
    if isinstance(node, list):
        return [tightened(item, known) for item in node]
    if not isinstance(node, dict):
        return node
    node = {key: tightened(value, known) for key, value in node.items()}
    for key, schema in node.get("properties", {}).items():
        if key in known and "const" not in schema:
            node["properties"][key] = {"anyOf": [{"enum": known[key]}, schema]}
    return {"additionalProperties": False, **node} if "properties" in node else node


def spoiled(node):
    """Every copy of it that has one odd value."""
    yield from ODD
    if isinstance(node, dict):
        yield from ({**node, key: odd} for key, value in node.items() for odd in spoiled(value))
    if isinstance(node, list):
        yield from ([*node[:at], odd, *node[at + 1 :]] for at, item in enumerate(node) for odd in spoiled(item))


class OpenAPITests(LoopbackTest):
    def setUp(self):
        super().setUp()
        hypothesis.configuration.set_hypothesis_home_dir(self.server.directory)
        self.server.run("rules", "--import", self.file("rules.json", RULES.encode()))
        self.tokens = {"ann": token(), "bo": token(sub="bo"), "admin": self.server.run("credential", "admin")}
        keys = self.file("keys.json", key_set(public("ec")))
        self.server.start("--jwks", keys, "--issuer", ISSUER, "--audience", AUDIENCE)
        self.document = self.session.get(self.server.url + "/openapi.json", timeout=PATIENCE).json()
        # Each operation's requests that succeeded.
        self.good = {}

    def load(self, known):
        self.tight = tightened(self.document, known)
        schema = schemathesis.openapi.from_dict(self.tight)
        schema.config.update(base_url=self.server.url)
        schema.config.generation.update(with_security_parameters=False)
        schema.validate()
        operations = (result.ok() for result in schema.get_all_operations())
        self.operations = {operation.definition.raw["operationId"]: operation for operation in operations}

    def check(self, case, user):
        headers = {"Authorization": f"Bearer {self.tokens.get(user, user)}"}
        reply = case.call(session=self.session, headers=headers, timeout=PATIENCE, allow_redirects=False)
        case.validate_response(reply, checks=CHECKS)
        return reply

    def send(self, name, body=NOT_SET, user="ann", fails=False, query=None, headers=None, **path):
        operation = self.operations[name]
        path = {"container": "app", "environment": "development", "database": "private", **path}
        media_type = {dict: "application/json", bytes: "application/octet-stream"}.get(type(body))
        if isinstance(body, dict):
            (described,) = (each for each in operation.body if each.media_type == media_type)
            jsonschema_rs.validate({**described.definition["schema"], "components": self.tight["components"]}, body)
        case = operation.Case(path_parameters=path, query=query, headers=headers, body=body, media_type=media_type)
        reply = self.check(case, user)
        is_json = reply.headers["content-type"][0].startswith("application/json")
        has_error = reply.status_code >= 400 or (name != "fetchOpenAPI" and b'"serverErrorCode"' in reply.content)
        self.assertEqual(has_error, fails, f"{name}: {reply.content}")
        if not fails:
            self.good.setdefault(name, []).append((path, body, user))
        return reply.json() if is_json else None

    def try_generated(self, name, mode):
        path, _, user = self.good[name][-1]

        @hypothesis.seed(SEED)
        @hypothesis.settings(
            max_examples=EXAMPLES,
            database=None,
            deadline=None,
            # A request changes the store, so it cannot be sent again to shrink it.
            phases=[hypothesis.Phase.generate],
            suppress_health_check=list(hypothesis.HealthCheck),
        )
        @hypothesis.given(self.operations[name].as_strategy(mode), strategies.integers(0, 3))
        def run(case, die):
            # A generated path and query seldom get as far as the body.
            if die < 3:
                case.path_parameters, case.query = path, {}
            if isinstance(case.body, dict) and "wait" in case.body:
                case.body = {**case.body, "wait": 0}
            if name == "pollNotifications":
                case.query = {"wait": 0}
            self.check(case, user)

        run()

    def try_spoiled(self, name):
        """A generated body has so many mistakes that the first hides the rest. Each of these has one."""
        chance = random.Random(SEED)
        for path, good, user in self.good[name]:
            bodies = list(spoiled(good))
            for body in chance.sample(bodies, min(len(bodies), 2 * EXAMPLES)):
                case = self.operations[name].Case(path_parameters=path, body=body, media_type="application/json")
                self.check(case, user)

    def test_replies_are_as_the_document_says(self):
        self.load(known={})
        known = tour(self.send)
        self.assertEqual(set(self.good), set(self.operations))
        self.load(known)
        # Those that can delete what the others read go last.
        for name in sorted(self.operations, key=lambda name: (name.startswith("modify"), name)):
            with self.subTest(name):
                if isinstance(self.good[name][-1][1], dict):
                    self.try_spoiled(name)
                    self.try_generated(name, GenerationMode.NEGATIVE)
                self.try_generated(name, GenerationMode.POSITIVE)
        self.assertEqual((self.server.stop(), self.errors()), (0, ""))
