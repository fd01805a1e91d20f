"""The plugin's own store, which outlives the process. Needs `storage:kv`."""

from . import operations

# begin generated
delete = operations.storage.delete
get = operations.storage.get
keys = operations.storage.keys
set = operations.storage.set
# end generated
