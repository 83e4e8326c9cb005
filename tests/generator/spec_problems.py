"""What the tests of bad specs share."""

import pytest

from opweave.codegen.compiler import load_spec
from opweave.codegen.problems import SpecError


def problems_of(text):
    with pytest.raises(SpecError) as caught:
        load_spec(text.encode() if isinstance(text, str) else text)
    return caught.value.problems
