from rig import downloader

SEGMENTS = [
    {"segment": [10, 20], "category": "sponsor", "videoDuration": 100},
    {"segment": [90, 99.5], "category": "outro", "videoDuration": 100},
]


def chapters(**known):
    marking = [{"key": "SponsorBlock", "when": "pre_process"}]
    ydl = downloader(
        {"skipSegments": [{"videoID": "v1", "segments": SEGMENTS}]}, postprocessors=marking
    )
    video = {"id": "v1", "title": "Tides", "url": "https://video.example/v1.mp4", "ext": "mp4"}
    video |= {"extractor": "youtube", "extractor_key": "Youtube"}
    found = ydl.process_ie_result(video | known)["sponsorblock_chapters"]
    return [(it["start_time"], it["end_time"]) for it in found]
