"""Pure functions shared by the live graph and the offline validator."""
