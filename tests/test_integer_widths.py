"""On Windows before numpy 2, an integer array whose width is left to numpy has 32 bits."""

import ast

import pytest
from support import ROOT

PLATFORM_TYPES = {"int", "np.int_", "np.uint", "np.long", "'int'", "'l'"}
TYPE_ARGUMENT = {"np.arange": 3, "np.indices": 1, "np.array": 1, "np.asarray": 1, "np.full": 2}


def is_whole(node):
    """Whether it is plain from the source that these are integers."""
    if isinstance(node, ast.List | ast.Tuple):
        return bool(node.elts) and all(map(is_whole, node.elts))
    if isinstance(node, ast.UnaryOp):
        return is_whole(node.operand)
    if isinstance(node, ast.ListComp):
        return is_whole(node.elt)
    if isinstance(node, ast.Call):
        return ast.unparse(node.func) in ("len", "int", "round", "range")
    return isinstance(node, ast.Constant) and type(node.value) is int


def leaves_width_to_numpy(call):
    name, keywords = ast.unparse(call.func), {each.arg: each.value for each in call.keywords}
    is_numpy = name.startswith("np.") or name.endswith((".astype", ".view")) or "dtype" in keywords
    if is_numpy and PLATFORM_TYPES & {*map(ast.unparse, [*call.args, *keywords.values()])}:
        return True
    if name == "np.where":
        return len(call.args) == 3 and all(map(is_whole, call.args[1:]))
    if name not in TYPE_ARGUMENT or "dtype" in keywords or len(call.args) > TYPE_ARGUMENT[name]:
        return False
    return name in ("np.arange", "np.indices") or is_whole(call.args[-1])


def offences(source):
    calls = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call))
    return [ast.unparse(call) for call in calls if leaves_width_to_numpy(call)]


def test_every_integer_array_is_given_its_width():
    paths = [*ROOT.glob("plugin/**/*.py"), *ROOT.glob("processing_algorithms/**/*.py")]
    found = {path.name: offences(path.read_text(encoding="utf-8")) for path in paths}
    assert {name: calls for name, calls in found.items() if calls} == {}


@pytest.mark.parametrize(
    "source",
    [
        "np.arange(n)",
        "x.astype(int)",
        "np.zeros(n, int)",
        "x.sum(dtype=np.int_)",
        "np.full(n, -1)",
        "np.array([len(x) for x in y])",
        "np.where(x, 1, 0)",
    ],
)
def test_the_check_sees(source):
    assert offences(source) == [source]
