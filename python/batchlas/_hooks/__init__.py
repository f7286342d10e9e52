"""Our functions beneath those of PyTorch and JAX.

Each framework has a list of entries, one for each of its ops, and a module that installs them. An entry sees only the
shapes and options of a call, and says which of our functions serves it, or why none does.
"""
