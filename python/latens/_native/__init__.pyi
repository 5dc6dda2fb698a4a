# The extension module. Each file here describes the one of that name in native/families.
