"""From a system of equations to loops: the schedule of an indexed kernel."""
