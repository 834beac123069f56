"""What people and programs are shown: JSON, health, reports, notifications, the page."""
