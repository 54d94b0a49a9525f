// A dependency of a dependency has a header of this name too.
