"""The plugin's own store, which outlives the process. Needs `storage:kv`."""

from . import operations

# begin generated
# end generated
