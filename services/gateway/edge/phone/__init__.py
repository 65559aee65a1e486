"""What phone calls share, whether they come by SIP or through Twilio."""
