"""Training a module on cached inputs. No Ray."""
