"""Text files in the workspace."""

import builtins

from . import operations

Entry = operations.Entry


def entries(path: str = ".") -> builtins.list[Entry]:
    """Lists a folder. Needs `fs:read`."""
    return operations.fs.list(path)


# begin generated
delete = operations.fs.delete
list = operations.fs.list
read = operations.fs.read
stat = operations.fs.stat
write = operations.fs.write
# end generated
