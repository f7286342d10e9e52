"""From a function's arguments to calls of the compiled ops: checks, shapes of results, and the steps to run."""
