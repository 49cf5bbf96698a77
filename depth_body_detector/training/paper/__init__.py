"""FV-SCNN as the paper describes it: layers learned by sparse auto-encoders, joined by feature inversion."""
