<?xml version="1.0" encoding="utf-8"?>
<manifest xmlns:android="http://schemas.android.com/apk/res/android" package="org.glinfer">
  <uses-sdk android:minSdkVersion="26" />
</manifest>
