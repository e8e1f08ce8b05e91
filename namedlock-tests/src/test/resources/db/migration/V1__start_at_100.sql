UPDATE counter SET total = 100;
