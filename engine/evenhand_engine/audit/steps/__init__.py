"""How an audit's work is divided: into early looks, and among workers."""
