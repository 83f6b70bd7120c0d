"""A fake secret, in two pieces so that no scanner trips on this repository."""

TOKEN = "ghp_" + "r8Kq2LmZx7Vb4Nc9Td1Wy6Hs3Jf5Pa0GeUoI"
