"""Deep copies of objects that may hold something which cannot be copied, such as a lock or a C library's handle."""

import copy
from collections.abc import Collection, Iterable

from alner.errors import AlnerError
from alner.taggers.devices import out_of_memory


def copy_attributes(
    source: object, target: object, shared: Iterable[object] = (), without: Collection[str] = ()
) -> list[str]:
    """Give `target` deep copies of the attributes of `source`. What referred to `source` then refers to `target`.

    Args:
        source: The object to copy from.
        target: The object to copy to.
        shared: Objects that are not copied, however deep inside an attribute they lie.
        without: The names of attributes to leave out.

    Returns:
        The names of the attributes that Python cannot copy, and which both objects therefore share.
    """
    copies = {id(resource): resource for resource in shared} | {id(source): target}
    uncopied = []
    for name, value in vars(source).items():
        if name in without:
            continue
        count = len(copies)
        try:
            with out_of_memory("The tagger is too large to copy. Choose a smaller one, or a committee of fewer."):
                vars(target)[name] = copy.deepcopy(value, copies)
        except AlnerError:
            raise
        except Exception:  # each library refuses with an error of its own
            vars(target)[name] = value
            uncopied.append(name)
            for half_made in list(copies)[count:]:
                del copies[half_made]
    return uncopied
