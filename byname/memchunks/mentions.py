"""How a speaker refers to someone: "Jo", "my sister", "my sister Jo's husband".

A fact keeps the mention and not the person, and `graph.py` works out who that is for each
listener. So nothing has to be rewritten when a name is learned, a person appears or a link is
forgotten, and no link that a listener may not know can guide their search.
"""

import re
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from byname.configs.language import Language, words
from byname.memchunks.terms import fold

SPEAKER = "@"  # as the name in "I'm Jo's brother"

INVERSES = {
    "parent": "child",
    "grandparent": "grandchild",
    "parents_sibling": "siblings_child",
    "parent_in_law": "child_in_law",
    "boss": "employee",
    "teacher": "student",
    "landlord": "tenant",
    "doctor": "patient",
    "owner": "pet",
}
INVERSES |= {one: other for other, one in INVERSES.items()}
MUTUAL = ("sibling", "partner", "sibling_in_law", "cousin", "friend", "colleague", "neighbour")
INVERSES |= {kind: kind for kind in (*MUTUAL, "housemate", "classmate")}
# Where nobody has stated one of these, it is found in two steps.
COMPOSED = {
    "grandparent": [("parent", "parent")],
    "grandchild": [("child", "child")],
    "parents_sibling": [("parent", "sibling")],
    "siblings_child": [("sibling", "child")],
    "parent_in_law": [("partner", "parent")],
    "child_in_law": [("child", "partner")],
    "sibling_in_law": [("sibling", "partner"), ("partner", "sibling")],
    "sibling": [("parent", "child")],
}
FAMILY = {*COMPOSED, "parent", "child", "partner", "cousin"}
ONE_AT_A_TIME = {"partner", "boss", "landlord", "doctor", "dentist"}


class Step(NamedTuple):
    relation: str = ""  # as it was said; empty only in a first step, which is then a bare name
    name: str = ""


Mention = tuple[Step, ...]  # from the speaker outwards; empty for the speaker


@dataclass(frozen=True)
class Relation:
    kind: str
    variant: str = ""  # a sex, or a species


def step(relation: str = "", name: str = "") -> Step:
    return Step(" ".join(words(relation.replace("-", " "))), " ".join(re.split(r"[\s/=]+", name)))


def written(mention: Mention) -> str:
    return "/".join(f"{relation}={name}" for relation, name in mention)


def parsed(subject: str) -> Mention:
    return tuple(Step(*part.partition("=")[::2]) for part in subject.split("/") if part)


def relation_of(said: str, language: Language) -> Relation:
    """A word that the language does not list is a kind of its own."""
    table, singular = _relations(language), re.sub(r"(?<!s)s$", "", said)
    forms = (said, singular, said.rpartition(" ")[2], singular.rpartition(" ")[2])
    return next((table[form] for form in forms if form in table), Relation(singular))


def name_words(name: str, language: Language) -> frozenset[str]:
    """What tells one name from another: the "zhang" of "Director Zhang"."""
    said = frozenset(words(fold(name)))
    return said - language.claims.honorifics or said


@cache
def _relations(language: Language) -> dict[str, Relation]:
    return {
        word: Relation(kind, variant)
        for kind, variants in language.kin.items()
        for variant, said in variants.items()
        for word in said
    }
