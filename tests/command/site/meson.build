foreach group : ['SiteWide', 'Packing', 'OtherUsers', 'Privileged']
  test('site-' + group, python, args: [files('site_test.py'), group], env: python_harness,
    depends: product, timeout: 600)
endforeach
