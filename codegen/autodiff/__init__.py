"""From a program to its gradient, which is another program."""
