"""The endings of the names of image files. The content, never the name, chooses the decoder."""

_PHOTOS = (".png", ".apng", ".jpg", ".jpeg", ".jpe", ".jfif", ".bmp", ".dib", ".webp", ".gif")
_PLAIN = (".pnm", ".pbm", ".pgm", ".ppm", ".ras", ".sun", ".npy")
_TIFF = (".tif", ".tiff", ".btf", ".tf2", ".tf8", ".ptif", ".ptiff", ".gtif", ".gtiff", ".geotiff")
_SLIDES_AND_STACKS = (".svs", ".ndpi", ".qptiff", ".scn", ".bif", ".lsm", ".stk")  # all are TIFF inside
_DICOM = (".dcm", ".dicom", ".ima")
_UNSUPPORTED = (".heic", ".heif", ".avif", ".jp2", ".jxl")  # they become failures, not silent gaps

IMAGES = (*_PHOTOS, *_PLAIN, *_TIFF, *_SLIDES_AND_STACKS, *_DICOM, *_UNSUPPORTED)
