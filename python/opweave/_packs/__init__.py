"""Builds, installs and loads packs. The generator is imported only when one must be built."""
