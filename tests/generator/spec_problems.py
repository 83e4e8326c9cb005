"""What the tests of bad specs share."""

import pytest

from opweave.codegen.problems import SpecError
from opweave.codegen.spec import load_spec


def problems_of(text):
    with pytest.raises(SpecError) as caught:
        load_spec(text.encode() if isinstance(text, str) else text)
    return caught.value.problems
