"""The endings of the names of image files."""

# The last row holds image formats that texpipe cannot decode: they become failures, not silent gaps.
IMAGES = (
    *(".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".tif", ".tiff", ".btf", ".tf8", ".svs", ".bmp", ".dib"),
    *(".webp", ".gif", ".pnm", ".pbm", ".pgm", ".ppm", ".ras", ".sun", ".npy"),
    *(".heic", ".heif", ".avif", ".jp2", ".jxl", ".dcm"),
)
